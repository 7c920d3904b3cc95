// Functions as a short polynomial for each of 16 intervals, whose coefficients AVX-512 picks from registers.
#pragma once

#include "core/loop/scalar.h"

namespace baton::schedule {

/// For 16 lanes of float32. It is as precise as `float32::errorFunction`, in half the operations.
loop::Scalar errorFunctionByTable(const loop::Scalar& x);

}  // namespace baton::schedule
