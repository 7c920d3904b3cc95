// Transcendental functions as plain arithmetic, which vectorises.
#pragma once

#include "core/loop/kernel.h"

namespace baton::schedule {

/// Replaces `exp`, `log`, `tanh`, `erf` and simple powers of floats of up to 32 bits by polynomials. Each is
/// within 5 units in the last place of float32, and keeps NaNs, infinities and subnormal values.
loop::Block expandMath(const loop::Block& block);

/// The same for one node, whose operands stay as they are. Its `erf` is a shorter form, of the same bound.
loop::Scalar expandMath(const loop::Scalar& value);

}  // namespace baton::schedule
