// Transcendental functions for PTX, which has no library of them.
#pragma once

#include "core/loop/kernel.h"

namespace baton::gpu {

/// Leaves no operation that would be a call of libm. float32 results are within 5 units in the last place.
loop::Block expandCudaMath(const loop::Block& block);

}  // namespace baton::gpu
