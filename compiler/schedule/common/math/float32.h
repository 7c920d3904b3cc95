// Polynomial forms of the basic functions, for float32.
#pragma once

#include "core/loop/scalar.h"

namespace baton::schedule::float32 {

using loop::Scalar;

Scalar exponential(const Scalar& x);
/// The same for 16 lanes, where one instruction multiplies by a power of two.
Scalar exponentialWithAvx512(const Scalar& x);
Scalar logarithm(const Scalar& x);
/// The sine of x plus a number of quarter turns.
Scalar sine(const Scalar& x, int quarters);
Scalar arctangent(const Scalar& x);
Scalar hyperbolicTangent(const Scalar& x);
/// Right to the last place near -1, where GELU's `1 + erf` cancels all the others.
Scalar errorFunction(const Scalar& x);
/// Half the work, for a result that is about to be rounded to 16 bits.
Scalar roughErrorFunction(const Scalar& x);

}  // namespace baton::schedule::float32
