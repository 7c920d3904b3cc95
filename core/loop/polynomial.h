// Sums of products, the form in which the simplifier holds int64 arithmetic.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace baton::loop {

/// A polynomial over numbered atoms, with coefficients that wrap as int64 arithmetic does.
class Polynomial {
 public:
  struct Term {
    /// Sorted; empty for the constant term.
    std::vector<int> atoms;
    int64_t coefficient = 0;
    /// The exact quotient, if there is one.
    std::optional<Term> dividedBy(const Term& divisor) const;
  };

  Polynomial(int64_t constant = 0) { add({{}, constant}); }
  Polynomial(Term term) { add(std::move(term)); }
  static Polynomial ofAtom(int atom) { return Term{{atom}, 1}; }

  /// Sorted by their atoms, and none is zero.
  const std::vector<Term>& terms() const { return terms_; }
  int64_t coefficientOf(const std::vector<int>& atoms) const;
  std::optional<int> asAtom() const;
  size_t degree() const;

  void add(Term term);
  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * -1; }
  Polynomial operator*(const Polynomial& other) const;

  /// `quotient * divisor + rest`, where the quotient takes every term that divides exactly.
  struct Division;
  Division dividedBy(const Term& divisor) const;

 private:
  std::vector<Term> terms_;
};

struct Polynomial::Division {
  Polynomial quotient;
  Polynomial rest;
};

}  // namespace baton::loop
