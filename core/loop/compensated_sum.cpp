#include "core/loop/compensated_sum.h"

namespace baton::loop {

bool mayBeLongSum(DType dtype, const Scalar& terms) {
  return dtype == kFloat32 && !(terms <= kMostPlainTerms).is(1);
}

Scalar additionError(const Scalar& a, const Scalar& b) {
  // Knuth's two-sum holds whichever operand is larger, so a running sum of non-negative terms never falls.
  const Scalar rounded = a + b;
  const Scalar fromB = rounded - a;
  const Scalar error = (a - (rounded - fromB)) + (b - fromB);
  // The difference of two infinities would make the sum NaN.
  return select(abs(error) < highest(error.dtype()), error, 0.0);
}

}  // namespace baton::loop
