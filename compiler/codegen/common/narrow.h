// GPUs have 32-bit registers, and take several instructions for each step of int64 arithmetic.
#pragma once

#include "core/loop/simplify.h"

namespace baton::gpu {

/// Computes in 32 bits whatever int64 arithmetic is known to fit. `ranges` has bound the block's variables.
loop::Block narrowIndices(const loop::Block& block, loop::Simplifier& ranges);

}  // namespace baton::gpu
