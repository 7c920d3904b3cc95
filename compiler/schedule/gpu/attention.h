// Attention in one launch: scores and their softmax never leave shared memory.
#pragma once

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

/// Takes a kernel that is a matrix product, then work on each row of its result, then a product that reads
/// those rows. Gives false, and builds nothing, for any other, and where the rows are too long to fit.
bool scheduleAttention(Grid& grid, const loop::Kernel& kernel);

}  // namespace baton::gpu
