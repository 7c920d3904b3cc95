// The functions of libm as plain arithmetic, which vectorises and which PTX has.
#pragma once

#include "core/loop/scalar.h"

namespace baton::schedule {

/// Expands a `Pow`, or an operation from `Exp` on, of floats of up to 32 bits; anything else stays, and so do
/// the operands. Each is within 5 units in the last place of float32, and keeps NaNs, infinities and
/// subnormal values.
loop::Scalar expandMath(const loop::Scalar& value);

/// Expands a float `Pow` or `Rem`, or an operation from `Exp` on, in float64.
loop::Scalar expandInFloat64(const loop::Scalar& value);

}  // namespace baton::schedule
