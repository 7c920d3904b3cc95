#include "core/loop/polynomial.h"

#include <algorithm>
#include <iterator>

namespace baton::loop {
namespace {

constexpr auto kByAtoms = [](const Polynomial::Term& term, const std::vector<int>& atoms) {
  return term.atoms < atoms;
};

}  // namespace

std::optional<Polynomial::Term> Polynomial::Term::dividedBy(const Term& divisor) const {
  if (divisor.coefficient <= 0 || coefficient % divisor.coefficient != 0 ||
      !std::includes(atoms.begin(), atoms.end(), divisor.atoms.begin(), divisor.atoms.end())) {
    return std::nullopt;
  }
  Term quotient{{}, coefficient / divisor.coefficient};
  std::set_difference(atoms.begin(), atoms.end(), divisor.atoms.begin(), divisor.atoms.end(),
                      std::back_inserter(quotient.atoms));
  return quotient;
}

int64_t Polynomial::coefficientOf(const std::vector<int>& atoms) const {
  const auto found = std::lower_bound(terms_.begin(), terms_.end(), atoms, kByAtoms);
  return found != terms_.end() && found->atoms == atoms ? found->coefficient : 0;
}

std::optional<int> Polynomial::asAtom() const {
  if (terms_.size() != 1 || terms_[0].coefficient != 1 || terms_[0].atoms.size() != 1) return std::nullopt;
  return terms_[0].atoms[0];
}

size_t Polynomial::degree() const {
  size_t most = 0;
  for (const Term& term : terms_) most = std::max(most, term.atoms.size());
  return most;
}

void Polynomial::add(Term term) {
  if (term.coefficient == 0) return;
  const auto place = std::lower_bound(terms_.begin(), terms_.end(), term.atoms, kByAtoms);
  if (place == terms_.end() || place->atoms != term.atoms) {
    terms_.insert(place, std::move(term));
    return;
  }
  __builtin_add_overflow(place->coefficient, term.coefficient, &place->coefficient);
  if (place->coefficient == 0) terms_.erase(place);
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const Term& term : other.terms_) sum.add(term);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product;
  for (const Term& a : terms_) {
    for (const Term& b : other.terms_) {
      Term term;
      std::merge(a.atoms.begin(), a.atoms.end(), b.atoms.begin(), b.atoms.end(),
                 std::back_inserter(term.atoms));
      __builtin_mul_overflow(a.coefficient, b.coefficient, &term.coefficient);
      product.add(std::move(term));
    }
  }
  return product;
}

Polynomial::Division Polynomial::dividedBy(const Term& divisor) const {
  Division division;
  for (const Term& term : terms_) {
    if (const std::optional<Term> quotient = term.dividedBy(divisor)) {
      division.quotient.add(*quotient);
    } else {
      division.rest.add(term);
    }
  }
  return division;
}

}  // namespace baton::loop
