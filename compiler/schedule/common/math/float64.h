// Series for the basic functions, for float64. The relative error is under 1e-13.
#pragma once

#include <numbers>

#include "core/loop/scalar.h"

namespace baton::schedule::float64 {

using loop::Scalar;

Scalar exponential(const Scalar& x);
/// e^x - 1, for |x| up to 0.35, in the type of x.
Scalar smallExpm1(const Scalar& x);
/// `perOctave` and `perUnit` are the logarithms of 2 and e in the base that is wanted.
Scalar logarithm(const Scalar& x, double perOctave = std::numbers::ln2, double perUnit = 1);
Scalar arctangent(const Scalar& x);
Scalar errorFunction(const Scalar& x);
/// With `isExact`, small whole powers are multiplied out, so that those of integers need no rounding.
Scalar power(const Scalar& x, const Scalar& y, bool isExact);

// These two need an `Fma` that rounds once.

/// The sine of x plus a number of quarter turns, for angles up to 1e45.
Scalar sine(const Scalar& x, int quarters);
/// For quotients up to 1e90, which covers every float32.
Scalar remainderOf(const Scalar& a, const Scalar& b);

}  // namespace baton::schedule::float64
