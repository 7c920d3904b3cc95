// The schedule of convolutions and matrix products: tiles of the result, fed through shared memory.
#pragma once

#include "compiler/schedule/gpu/tiling.h"

namespace baton::gpu {

/// Which tile of a product a block computes.
struct TilePlace {
  Point batch;
  Scalar down, across;
  Scalar split, thread;
};

/// Has the block compute one tile, pass it through the nest's epilogue and store it. Awaits the inputs. If
/// the depth is split, the blocks must be a cluster.
void computeTile(Grid& grid, const Nest& nest, const MatrixProduct& product, const Tiling& tiling,
                 const TilePlace& place);

/// Computes the nest, whose product this is, with a block for each tile and split.
void launchProduct(Grid& grid, const Nest& nest, const MatrixProduct& product, const Tiling& tiling);

}  // namespace baton::gpu
