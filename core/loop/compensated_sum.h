// Long sums that must be taken one term at a time, and so cannot be a `Reduce`. A float32 total loses a digit
// for each tenfold of its terms, and float64 is no remedy on the many GPUs that lack it.
#pragma once

#include "core/loop/arithmetic.h"

namespace baton::loop {

/// Equal terms round the same way each time, which is the worst case. This many then lose 1e-5 of their sum.
inline constexpr int64_t kMostPlainTerms = 1024;

/// Whether a total of this type, with at most this many terms, should add the error of each addition to the
/// next term.
bool mayBeLongSum(DType dtype, const Scalar& terms);

/// Exactly what rounding takes from `a + b`; 0 if that is not finite.
Scalar additionError(const Scalar& a, const Scalar& b);

}  // namespace baton::loop
