// The functions of libm, built from arithmetic, since PTX has none of them.
#pragma once

#include "core/loop/scalar.h"

namespace baton::gpu {

/// Expands a float64 `Pow` or `Rem`, or an operation from `Exp` on; unary ones ignore `b`. `Fma` must round
/// once. The relative error is under 1e-13, for angles up to 1e45 and remainders of quotients up to 1e90,
/// which covers every float32.
loop::Scalar elementaryFunction(loop::Opcode op, const loop::Scalar& a, const loop::Scalar& b);

}  // namespace baton::gpu
