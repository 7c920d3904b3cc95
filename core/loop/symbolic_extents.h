// Between the arithmetic that relations are written in and the extents of types.
#pragma once

#include <optional>

#include "core/ir/extent.h"
#include "core/loop/scalar.h"
#include "core/support/pointer_map.h"

namespace baton::loop {

/// A constant, an unknown or a symbolic scalar.
Scalar scalarOf(Extent extent, DType dtype = kInt64);

/// The arithmetic that computes an extent from the int64 values of its names.
Scalar computeExtent(Extent extent, FunctionRef<Scalar(Extent name)> valueOf);

/// Finds the extent that arithmetic on symbolic scalars comes to. It takes int32 to be wide enough for a
/// size, and float32 to hold one exactly.
class ExtentFinder {
 public:
  /// Notes a formula that cannot be negative, such as `n - 2` where a tensor has that extent.
  void assumeNonNegative(Extent extent);

  /// The value of an integer or a bool; unknown if it is no formula.
  Extent extentOf(const Scalar& value);
  /// Whether a float is a formula over a constant, so that rounding it can give an extent.
  bool isFraction(const Scalar& value) { return !fractionOf(value).numerator.isUnknown(); }
  /// What a condition is for all such sizes, if that can be proved.
  std::optional<bool> decide(const Scalar& condition, Sizes sizes = Sizes::Any);

 private:
  struct Fraction {
    Extent numerator = Extent::unknown();
    /// Positive.
    int64_t denominator = 1;
    /// False if the float is only near this value, though near enough to round to the same whole number.
    bool isExact = true;
  };

  Extent extentOfNode(const Scalar& value);
  Extent sumOf(const Scalar& value);
  Extent extentOfCast(const Scalar& value);
  Extent extremeOf(Opcode op, Extent a, Extent b);
  Extent truncatedQuotient(Extent a, Extent b);
  Extent choice(const Scalar& condition, Extent ifTrue, Extent ifFalse);
  /// 1 where the condition holds, and 0 elsewhere.
  Extent indicator(const Scalar& condition);
  /// For a comparison, a whole number that has the sign of its second operand less its first.
  Extent gapOf(const Scalar& comparison);
  std::optional<bool> decideComparison(const Scalar& comparison, Sizes sizes);
  bool provesNonNegative(Extent extent, Sizes sizes = Sizes::Any) const;
  Fraction fractionOf(const Scalar& value);
  Fraction fractionOfNode(const Scalar& value);

  std::vector<Extent> nonNegative_;
  /// Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Scalar, Extent>> extents_;
};

}  // namespace baton::loop
