#include "core/loop/symbolic_extents.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/ir/extent_proofs.h"
#include "core/loop/arithmetic.h"

namespace baton::loop {
namespace {

/// A size times a constant up to this stays far inside int32, and exact in float32 for any size of an image.
constexpr int64_t kLargestNarrowFactor = 1 << 10;
/// Likewise for a constant that is added in int32.
constexpr int64_t kLargestNarrowTerm = 1 << 24;

Opcode opcodeOf(Extent::Kind kind) {
  switch (kind) {
    case Extent::Kind::Quotient:
      return Opcode::FloorDiv;
    case Extent::Kind::Remainder:
      return Opcode::FloorMod;
    case Extent::Kind::Min:
      return Opcode::Min;
    case Extent::Kind::Max:
      return Opcode::Max;
    case Extent::Kind::Product:
      return Opcode::Mul;
    default:
      return Opcode::Add;
  }
}

/// Whether sizes could make the operation wrap round.
bool mayWrap(const Scalar& value) {
  const DType dtype = value.dtype();
  if (dtype.bits < 32 || !dtype.isSigned()) return true;
  const bool grows = value.op() == Opcode::Add || value.op() == Opcode::Sub || value.op() == Opcode::Mul;
  const auto isLarge = [](const Scalar& operand) {
    return std::abs(operand.known().value_or(0)) > kLargestNarrowTerm;
  };
  return dtype.bits == 32 && grows && std::any_of(value.operands().begin(), value.operands().end(), isLarge);
}

}  // namespace

Scalar scalarOf(Extent extent, DType dtype) {
  return extent.isConstant() ? Scalar::ofInteger(dtype, extent.constant())
                             : Scalar::unknown(dtype, extent.dim());
}

Scalar computeExtent(Extent extent, FunctionRef<Scalar(Extent name)> valueOf) {
  if (extent.operands().empty()) return extent.isName() ? valueOf(extent) : scalarOf(extent);
  Scalar total = computeExtent(extent.operands()[0], valueOf);
  for (const Extent operand : extent.operands().subspan(1))
    total = binary(opcodeOf(extent.kind()), total, computeExtent(operand, valueOf));
  return total;
}

void ExtentFinder::assumeNonNegative(Extent extent) {
  // Every proof tries each of them.
  constexpr size_t kMostAssumptions = 8;
  const bool isNews = !extent.isUnknown() && extent.range().low < 0 &&
                      std::find(nonNegative_.begin(), nonNegative_.end(), extent) == nonNegative_.end();
  if (isNews && nonNegative_.size() < kMostAssumptions) nonNegative_.push_back(extent);
}

bool ExtentFinder::provesNonNegative(Extent extent, Sizes sizes) const {
  return isNonNegative(extent, sizes) ||
         std::any_of(nonNegative_.begin(), nonNegative_.end(),
                     [&](Extent known) { return isNonNegative(extent - known, sizes); });
}

Extent ExtentFinder::extentOf(const Scalar& value) {
  if (value.dtype().isFloat() || value.lanes() != 1 || value.isUnknown()) return Extent::unknown();
  if (value.isSymbolic()) return Extent::ofDim(value.integer());
  if (value.isConstant())
    return value.dtype().isUnsigned() && value.integer() < 0 ? Extent::unknown() : value.integer();
  if (const auto* known = extents_.find(value.node())) return known->second;
  const Extent extent = value.dtype().isBool() ? indicator(value) : extentOfNode(value);
  extents_[value.node()] = {value, extent};
  return extent;
}

Extent ExtentFinder::extentOfNode(const Scalar& value) {
  if (mayWrap(value)) return Extent::unknown();
  const auto operand = [&](size_t index) { return extentOf(value.operand(index)); };
  switch (value.op()) {
    case Opcode::Add:
      return sumOf(value);
    case Opcode::Sub:
      return operand(0) - operand(1);
    case Opcode::Mul:
      return operand(0) * operand(1);
    case Opcode::Div:
      return truncatedQuotient(operand(0), operand(1));
    case Opcode::Rem:
      if (provesNonNegative(operand(0)) && provesNonNegative(operand(1))) return operand(0) % operand(1);
      return isNonZero(operand(1)) ? operand(0) - operand(1) * truncatedQuotient(operand(0), operand(1))
                                   : Extent::unknown();
    case Opcode::FloorDiv:
      return operand(0) / operand(1);
    case Opcode::FloorMod:
      return operand(0) % operand(1);
    case Opcode::Min:
    case Opcode::Max:
      return extremeOf(value.op(), operand(0), operand(1));
    case Opcode::Neg:
      return -operand(0);
    case Opcode::Abs:
      return extremeOf(Opcode::Max, operand(0), -operand(0));
    case Opcode::Select:
      return choice(value.operand(0), operand(1), operand(2));
    case Opcode::Cast:
      return extentOfCast(value);
    default:
      return Extent::unknown();
  }
}

/// A concatenation's extent is a chain as long as its tuple, so this does not recurse along one.
Extent ExtentFinder::sumOf(const Scalar& value) {
  Extent total = extentOf(value.operand(1));
  const Scalar* rest = &value.operand(0);
  for (; rest->op() == Opcode::Add && !mayWrap(*rest); rest = &rest->operand(0)) {
    if (total.isUnknown()) return total;
    if (extents_.contains(rest->node())) break;
    total = total + extentOf(rest->operand(1));
  }
  return total + extentOf(*rest);
}

Extent ExtentFinder::extentOfCast(const Scalar& value) {
  const Scalar& source = value.operand(0);
  if (source.dtype().isFloat()) {
    const Fraction fraction = fractionOf(source);
    return truncatedQuotient(fraction.numerator, fraction.denominator);
  }
  const Extent extent = extentOf(source);
  const ExtentRange range = extent.range();
  const bool cannotFit =
      value.dtype().bits == 32 && (range.low > kLargestNarrowTerm || range.high < -kLargestNarrowTerm);
  return cannotFit ? Extent::unknown() : extent;
}

Extent ExtentFinder::extremeOf(Opcode op, Extent a, Extent b) {
  const bool isMin = op == Opcode::Min;
  if (!nonNegative_.empty() && provesNonNegative(b - a)) return minimum({isMin ? a : b});
  if (!nonNegative_.empty() && provesNonNegative(a - b)) return minimum({isMin ? b : a});
  return isMin ? minimum({a, b}) : maximum({a, b});
}

Extent ExtentFinder::truncatedQuotient(Extent a, Extent b) {
  if (b == 1) return a;
  if (!provesNonNegative(b)) return provesNonNegative(-b) ? -truncatedQuotient(a, -b) : Extent::unknown();
  if (provesNonNegative(a)) return a / b;
  return maximum({a, 0}) / b - maximum({-a, 0}) / b;
}

Extent ExtentFinder::choice(const Scalar& condition, Extent ifTrue, Extent ifFalse) {
  if (const std::optional<bool> truth = decide(condition)) return *truth ? ifTrue : ifFalse;
  if (condition.op() == Opcode::Not) return choice(condition.operand(0), ifFalse, ifTrue);
  const Extent change = ifTrue - ifFalse;
  if (change == 0 || !isComparison(condition.op()))
    return change == 0 ? ifFalse : ifFalse + change * extentOf(condition);

  // A condition that picks out only sizes for which both sides agree makes no difference.
  const Extent gap = gapOf(condition);
  if (condition.op() == Opcode::Eq || condition.op() == Opcode::Ne) {
    if (vanishesWith(change, gap)) return condition.op() == Opcode::Eq ? ifFalse : ifTrue;
  } else {
    if (change == gap || change == -gap)
      return extremeOf(change == gap ? Opcode::Max : Opcode::Min, ifTrue, ifFalse);
    const Extent margin = condition.op() == Opcode::Lt ? gap - 1 : gap;
    if (provesNonNegative(-margin) && vanishesWith(change, -margin)) return ifFalse;
    if (provesNonNegative(margin + 1) && vanishesWith(change, margin + 1)) return ifTrue;
  }
  return ifFalse + change * extentOf(condition);
}

Extent ExtentFinder::indicator(const Scalar& condition) {
  if (const std::optional<bool> truth = decide(condition)) return *truth ? 1 : 0;
  const auto isPositive = [&](Extent value) { return minimum({extremeOf(Opcode::Max, value, 0), 1}); };
  const auto isOtherThanZero = [&](Extent value) {
    return minimum({extremeOf(Opcode::Max, value, -value), 1});
  };
  const auto operand = [&](size_t index) { return extentOf(condition.operand(index)); };
  switch (condition.op()) {
    case Opcode::Not:
      return 1 - operand(0);
    case Opcode::And:
      return minimum({operand(0), operand(1)});
    case Opcode::Or:
      return maximum({operand(0), operand(1)});
    case Opcode::Cast:
      return isOtherThanZero(operand(0));
    case Opcode::Eq:
      return 1 - isOtherThanZero(gapOf(condition));
    case Opcode::Ne:
      return isOtherThanZero(gapOf(condition));
    case Opcode::Lt:
      return isPositive(gapOf(condition));
    case Opcode::Le:
      return isPositive(gapOf(condition) + 1);
    default:
      return Extent::unknown();
  }
}

Extent ExtentFinder::gapOf(const Scalar& comparison) {
  const Scalar &first = comparison.operand(0), &second = comparison.operand(1);
  if (!first.dtype().isFloat()) return extentOf(second) - extentOf(first);
  const Fraction a = fractionOf(first), b = fractionOf(second);
  if (!a.isExact || !b.isExact) return Extent::unknown();
  return b.numerator * a.denominator - a.numerator * b.denominator;
}

std::optional<bool> ExtentFinder::decide(const Scalar& condition, Sizes sizes) {
  if (condition.isConstant()) return !condition.is(0);
  const Opcode op = condition.op();
  if (isComparison(op)) return decideComparison(condition, sizes);
  if (op == Opcode::Cast) return decide(condition.operand(0) != 0, sizes);
  if (op == Opcode::Not) {
    const std::optional<bool> inner = decide(condition.operand(0), sizes);
    return inner ? std::optional(!*inner) : std::nullopt;
  }
  if (op != Opcode::And && op != Opcode::Or) return std::nullopt;
  const bool decisive = op == Opcode::Or;
  const std::optional<bool> first = decide(condition.operand(0), sizes);
  if (first == decisive) return decisive;
  const std::optional<bool> second = decide(condition.operand(1), sizes);
  return first || second == decisive ? second : std::nullopt;
}

std::optional<bool> ExtentFinder::decideComparison(const Scalar& comparison, Sizes sizes) {
  const Extent gap = gapOf(comparison);
  if (comparison.op() == Opcode::Lt || comparison.op() == Opcode::Le) {
    const Extent margin = comparison.op() == Opcode::Lt ? gap - 1 : gap;
    if (provesNonNegative(margin, sizes)) return true;
    return provesNonNegative(-margin - 1, sizes) ? std::optional(false) : std::nullopt;
  }
  const bool wantsEqual = comparison.op() == Opcode::Eq;
  if (areEqual(gap, 0)) return wantsEqual;
  // As in `compare`, a test for 0 is there for the sizes that are not positive.
  if (comparison.operand(0).is(0) || comparison.operand(1).is(0)) sizes = Sizes::Any;
  const bool differ =
      isNonZero(gap, sizes) ||
      (!nonNegative_.empty() && (provesNonNegative(gap - 1, sizes) || provesNonNegative(-gap - 1, sizes)));
  return differ ? std::optional(!wantsEqual) : std::nullopt;
}

ExtentFinder::Fraction ExtentFinder::fractionOf(const Scalar& value) {
  if (!value.dtype().isFloat()) return {extentOf(value)};
  if (value.dtype().bits < 32 || value.isUnknown()) return {};
  if (value.isConstant()) {
    for (int64_t denominator = 1; denominator <= kLargestNarrowFactor; denominator *= 2) {
      const double scaled = value.real() * static_cast<double>(denominator);
      if (scaled == std::floor(scaled) && std::abs(scaled) <= kLargestNarrowTerm)
        return {static_cast<int64_t>(scaled), denominator};
    }
    return {};
  }
  const Fraction fraction = fractionOfNode(value);
  return fraction.denominator <= kLargestNarrowFactor ? fraction : Fraction();
}

ExtentFinder::Fraction ExtentFinder::fractionOfNode(const Scalar& value) {
  const Opcode op = value.op();
  if (op != Opcode::Cast && !isUnary(op) && !isBinary(op)) return {};
  const Fraction a = fractionOf(value.operand(0));
  if (op == Opcode::Cast) return a;
  if (op == Opcode::Neg) return {-a.numerator, a.denominator, a.isExact};
  if (op == Opcode::Floor) return {a.numerator / a.denominator};
  if (op == Opcode::Ceil) return {-(-a.numerator / a.denominator)};
  if (op == Opcode::Trunc) return {truncatedQuotient(a.numerator, a.denominator)};
  if (op == Opcode::Round && provesNonNegative(a.numerator))
    return {(2 * a.numerator + a.denominator) / (2 * a.denominator)};
  if (!isBinary(op)) return {};

  const Fraction b = fractionOf(value.operand(1));
  if (!a.isExact || !b.isExact) return {};
  const Extent left = a.numerator * b.denominator, right = b.numerator * a.denominator;
  const int64_t common = a.denominator * b.denominator;
  if (op == Opcode::Add || op == Opcode::Sub)
    return {op == Opcode::Add ? left + right : left - right, common};
  if (op == Opcode::Min || op == Opcode::Max) return {extremeOf(op, left, right), common};
  if (op == Opcode::Mul) {
    const bool isSmall =
        std::max(std::abs(a.numerator.constant()), std::abs(b.numerator.constant())) <= kLargestNarrowFactor;
    return isSmall ? Fraction{a.numerator * b.numerator, common} : Fraction();
  }
  if (op != Opcode::Div || !right.isConstant() || right == 0) return {};
  const int64_t divisor = std::abs(right.constant());
  return {right.constant() < 0 ? -left : left, divisor, std::has_single_bit(static_cast<uint64_t>(divisor))};
}

}  // namespace baton::loop
