// Quotients and remainders of extents. A quotient of a quotient becomes one, so that the sizes in a deep
// network stay as short as those of its first layer.
#include <algorithm>
#include <numeric>

#include "core/ir/extent_proofs.h"
#include "core/ir/extent_terms.h"

namespace baton {
namespace {

using Kind = Extent::Kind;

/// For a positive divisor.
int64_t roundedDown(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}
int64_t leftOver(int64_t dividend, int64_t divisor) {
  return dividend % divisor + (dividend % divisor < 0 ? divisor : 0);
}

/// `whole + rest / divisor`, where no coefficient of `rest` reaches the divisor.
struct MixedNumber {
  Extent whole;
  Extent rest;
};

MixedNumber splitOffWhole(Extent dividend, int64_t divisor) {
  ExtentTerms whole, rest;
  for (const ExtentTerm& term : termsOf(dividend)) {
    const bool isConstant = term.factors.empty();
    const int64_t value = term.coefficient;
    whole.push_back({isConstant ? roundedDown(value, divisor) : value / divisor, term.factors});
    rest.push_back({isConstant ? leftOver(value, divisor) : value % divisor, term.factors});
  }
  return {sumOf(std::move(whole)), sumOf(std::move(rest))};
}

/// Uses `(a + b / c) / d == (a * c + b) / (c * d)`. Gives nothing if no term is such a quotient.
std::optional<Extent> mergedQuotient(Extent dividend, int64_t divisor) {
  for (const ExtentTerm& term : termsOf(dividend)) {
    if (term.factors.size() != 1 || std::abs(term.coefficient) != 1) continue;
    const Extent inner = term.factors[0];
    if (inner.kind() != Kind::Quotient || !inner.operands()[1].isConstant()) continue;
    const Extent innerDivisor = inner.operands()[1];
    const Extent innerDividend =
        term.coefficient > 0 ? inner.operands()[0] : innerDivisor - 1 - inner.operands()[0];
    return ((dividend - term.value()) * innerDivisor + innerDividend) / (innerDivisor * divisor);
  }
  return std::nullopt;
}

/// The quotient of the `rest` of a mixed number.
Extent properQuotient(Extent dividend, int64_t divisor) {
  if (dividend.isUnknown()) return dividend;
  const ExtentRange range = dividend.range();
  const bool isBounded = range.low > -kLargestTerm / 2 && range.high < kLargestTerm / 2;
  if (isBounded && roundedDown(range.low, divisor) == roundedDown(range.high, divisor))
    return roundedDown(range.low, divisor);
  if (const int64_t common = std::gcd(commonCoefficient(dividend), divisor); common > 1)
    return splitOffWhole(dividend, common).whole / (divisor / common);
  if (const std::optional<Extent> merged = mergedQuotient(dividend, divisor)) return *merged;
  if (termsOf(dividend).front().coefficient < 0) return -((divisor - 1 - dividend) / divisor);
  return internExtent({.kind = Kind::Quotient, .operands = {dividend, divisor}});
}

std::optional<ExtentTerm> quotientOfTerms(ExtentTerm dividend, const ExtentTerm& divisor) {
  if (dividend.coefficient == INT64_MIN || dividend.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  dividend.coefficient /= divisor.coefficient;
  for (const Extent factor : divisor.factors) {
    const auto found = std::find(dividend.factors.begin(), dividend.factors.end(), factor);
    if (found == dividend.factors.end()) return std::nullopt;
    dividend.factors.erase(found);
  }
  return dividend;
}

/// `a / b` wherever `b` is not 0, if all of `b` but a constant factor cancels; else unknown.
Extent quotientByCancelling(Extent a, Extent b) {
  const int64_t scale = std::gcd(commonCoefficient(b), constantTermOf(b));
  return exactQuotient(a, b / scale) / scale;
}

}  // namespace

Extent exactQuotient(Extent a, Extent b) {
  if (b.isUnknown() || b == 0) return Extent::unknown();
  const ExtentTerm leading = termsOf(b).front();
  Extent quotient = 0;
  for (int round = 0; round < Extent::kMaxLeaves && !a.isUnknown(); ++round) {
    if (a == 0) return quotient;
    const std::optional<ExtentTerm> next = quotientOfTerms(termsOf(a).front(), leading);
    if (!next) break;
    quotient = quotient + next->value();
    a = a - next->value() * b;
  }
  return Extent::unknown();
}

Extent cancelledQuotient(Extent a, Extent b) {
  if (a.isUnknown() || b.isUnknown() || b.isConstant()) return a / b;
  const Extent cancelled = quotientByCancelling(a, b);
  return cancelled.isUnknown() ? a / b : cancelled;
}

Extent operator/(Extent a, Extent b) {
  if (a.isUnknown() || b.isUnknown()) return Extent::unknown();
  if (a == 0 || b == 0) return 0;
  if (!b.isConstant()) {
    const Extent cancelled = isNonNegative(b) ? quotientByCancelling(a, b) : Extent::unknown();
    if (!cancelled.isUnknown()) return cancelled * minimum({b, 1});
    return internExtent({.kind = Kind::Quotient, .operands = {a, b}});
  }
  if (b.constant() < 0) return -a / -b;
  if (a.isConstant()) return roundedDown(a.constant(), b.constant());
  const auto [whole, rest] = splitOffWhole(a, b.constant());
  return rest.isConstant() ? whole : whole + properQuotient(rest, b.constant());
}

Extent operator%(Extent a, Extent b) {
  if (a.isUnknown() || b.isUnknown()) return Extent::unknown();
  if (a == 0 || b == 0) return 0;
  if (!b.isConstant()) {
    if (!exactQuotient(a, b).isUnknown()) return 0;
    return internExtent({.kind = Kind::Remainder, .operands = {a, b}});
  }
  if (b.constant() < 0) return -(-a % -b);
  ExtentTerms terms = termsOf(a);
  for (ExtentTerm& term : terms) term.coefficient = leftOver(term.coefficient, b.constant());
  const Extent rest = sumOf(std::move(terms));
  if (rest.range().low >= 0 && rest.range().high < b.constant()) return rest;
  return internExtent({.kind = Kind::Remainder, .operands = {rest, b}});
}

}  // namespace baton
