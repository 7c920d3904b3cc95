// Deciding how a convolution or a matrix product is computed, at a fixed size or at each range of open ones.
#pragma once

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

/// Gives false if the nest is no matrix product.
bool scheduleMatrixProduct(Grid& grid, const Nest& nest, const schedule::Techniques& techniques);

}  // namespace baton::gpu
