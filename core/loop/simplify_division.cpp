// The simplifier's rules for quotients and remainders, which undo the arithmetic of reshapes.
#include <algorithm>
#include <iterator>
#include <numeric>

#include "core/loop/arithmetic.h"
#include "core/loop/simplify.h"

namespace baton::loop {

using Term = Polynomial::Term;

namespace {

/// Also moves whole multiples out of the constant term, so that what is left of it is a proper remainder.
Polynomial::Division divideOut(const Polynomial& dividend, const Term& divisor) {
  Polynomial::Division division = dividend.dividedBy(divisor);
  if (!divisor.atoms.empty()) return division;
  const int64_t whole = floorDiv(division.rest.coefficientOf({}), divisor.coefficient).integer();
  return {division.quotient + whole, division.rest - Polynomial(whole) * divisor};
}

}  // namespace

/// A value as `high * unit + low`, where `low` is less than the unit and a divisor is `unit * radix`.
struct Simplifier::Digits {
  Polynomial high;
  Polynomial low;
  Term unit;
  Term radix;
};

std::optional<Simplifier::Digits> Simplifier::splitDigits(const Polynomial& value, const Term& divisor) {
  for (const Term& term : value.terms()) {
    if (term.coefficient <= 0 || term.atoms.empty()) continue;
    Term unit{{}, std::gcd(term.coefficient, divisor.coefficient)};
    std::set_intersection(term.atoms.begin(), term.atoms.end(), divisor.atoms.begin(), divisor.atoms.end(),
                          std::back_inserter(unit.atoms));
    if (unit.coefficient == 1 && unit.atoms.empty()) continue;
    auto [high, low] = divideOut(value, unit);
    if (isBelow(low, unit)) return Digits{std::move(high), std::move(low), unit, *divisor.dividedBy(unit)};
  }
  return std::nullopt;
}

std::optional<std::pair<Polynomial, Term>> Simplifier::asDivision(int atom, bool isRemainder) {
  const Scalar value = atoms_[atom].value;
  if (value.op() != (isRemainder ? Opcode::Rem : Opcode::Div)) return std::nullopt;
  Polynomial dividend = polynomialOf(value.operand(0));
  const Polynomial divisor = polynomialOf(value.operand(1));
  if (divisor.terms().size() != 1 || boundsOf(divisor).low < 0 || !isNonNegative(dividend))
    return std::nullopt;
  return std::pair(std::move(dividend), divisor.terms()[0]);
}

Polynomial Simplifier::divisionAtom(bool isRemainder, const Polynomial& dividend, const Term& divisor) {
  // Without a sign to mind, the machine's own division does.
  const Opcode op = isNonNegative(dividend) ? (isRemainder ? Opcode::Rem : Opcode::Div)
                                            : (isRemainder ? Opcode::FloorMod : Opcode::FloorDiv);
  const Scalar value = intern(binary(op, toScalar(dividend), toScalar(divisor)));
  if (value.node()) answers_[value.node()] = {value, value};
  return polynomialOf(value);
}

Polynomial Simplifier::quotient(const Polynomial& dividend, const Term& divisor) {
  const auto [whole, rest] = divideOut(dividend, divisor);
  if (rest.terms().empty() || isBelow(rest, divisor)) return whole;
  if (const auto digits = splitDigits(rest, divisor)) return whole + quotient(digits->high, digits->radix);
  if (const std::optional<int> atom = rest.asAtom()) {
    const auto inner = asDivision(*atom, /*isRemainder=*/false);
    if (inner && inner->second.coefficient < Interval::kUnbounded / divisor.coefficient) {
      return whole + quotient(inner->first, (Polynomial(inner->second) * divisor).terms()[0]);
    }
    const auto wrapped = asDivision(*atom, /*isRemainder=*/true);
    if (const auto radix = wrapped ? wrapped->second.dividedBy(divisor) : std::nullopt) {
      return whole + remainder(quotient(wrapped->first, divisor), *radix);
    }
  }
  return whole + divisionAtom(/*isRemainder=*/false, rest, divisor);
}

Polynomial Simplifier::remainder(const Polynomial& dividend, const Term& divisor) {
  Polynomial rest = divideOut(dividend, divisor).rest;
  if (rest.terms().empty() || isBelow(rest, divisor)) return rest;
  if (const auto digits = splitDigits(rest, divisor)) {
    return remainder(digits->high, digits->radix) * digits->unit + digits->low;
  }
  const auto wrapped = rest.asAtom() ? asDivision(*rest.asAtom(), /*isRemainder=*/true) : std::nullopt;
  if (wrapped && wrapped->second.dividedBy(divisor)) return remainder(wrapped->first, divisor);
  return divisionAtom(/*isRemainder=*/true, rest, divisor);
}

/// Turns `x / a * a + x % a` into `x`, and `x / a % b * a + x % a` into `x % (a * b)`.
Polynomial Simplifier::rejoinDigits(Polynomial polynomial) {
  for (const Term& term : polynomial.terms()) {
    for (const int atom : term.atoms) {
      const auto low = asDivision(atom, /*isRemainder=*/true);
      if (!low || polynomial.terms().size() < 2) continue;
      const auto& [x, a] = *low;
      const Polynomial scale = *term.dividedBy({{atom}, 1}), high = quotient(x, a);
      const auto replaced = [&](const Polynomial& upper,
                                const Polynomial& joined) -> std::optional<Polynomial> {
        const Polynomial rest = polynomial - term - upper * a * scale;
        if (upper.terms().empty() ||
            rest.terms().size() + upper.terms().size() + 1 != polynomial.terms().size())
          return std::nullopt;
        return rejoinDigits(rest + joined * scale);
      };
      if (auto result = replaced(high, x)) return *result;
      for (const Term& other : polynomial.terms()) {
        for (const int upper : other.atoms) {
          const auto middle = asDivision(upper, /*isRemainder=*/true);
          if (!middle || !(middle->first - high).terms().empty()) continue;
          const Polynomial joined = remainder(x, (Polynomial(a) * middle->second).terms().at(0));
          if (auto result = replaced(Polynomial::ofAtom(upper), joined)) return *result;
        }
      }
    }
  }
  return polynomial;
}

}  // namespace baton::loop
