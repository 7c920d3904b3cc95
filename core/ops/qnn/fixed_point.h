// Functions of fixed-point numbers that round at each step as TensorFlow Lite's integer kernels do.
//
// A number is an int16 or an int32 with some integer bits. All other bits but the sign are its fraction, so
// one with no integer bits lies in [-1, 1).
#pragma once

#include "core/ops/qnn/quantization.h"

namespace baton::ops::fixed {

/// `x / 2^count`, with ties away from zero.
Scalar shiftedRight(const Scalar& x, const Scalar& count);
/// `x * 2^count`, saturated.
Scalar shiftedLeft(const Scalar& x, const Scalar& count);
/// The product, which has the integer bits of both factors. Ties go upward.
Scalar product(const Scalar& a, const Scalar& b);
/// For an int32 that is not negative.
Scalar leadingZeros(const Scalar& x);
/// The nearest number with so many integer bits.
Scalar constant(DType dtype, double value, int integerBits = 0);

/// An integer times the factor, as an int32. An int32 is rounded twice, after the product and after the
/// shift. An int64 is rounded once, but meets only 16 bits of the factor.
Scalar scaled(const Scalar& x, const FixedPoint& factor);

/// These give numbers without integer bits.
Scalar expOfNegative(const Scalar& x, int integerBits);
Scalar reciprocalOfOnePlus(const Scalar& fraction);
Scalar logistic(const Scalar& x, int integerBits);
Scalar tanh(const Scalar& x, int integerBits);

/// `1 / x` for a positive int32.
FixedPoint reciprocal(const Scalar& x, int integerBits);
/// `1 / sqrt(x)` for a whole number. It is just below 1 for 0 and 1.
FixedPoint reciprocalRoot(const Scalar& x);

}  // namespace baton::ops::fixed
