// Choosing how a matrix product is divided among blocks, warps and threads, by a model of its time.
#pragma once

#include "compiler/schedule/gpu/product.h"

namespace baton::gpu {

/// The vectors in a row of a stage that `wgmma` reads. Row r holds vector v at v ^ (r % 8).
inline constexpr int kSwizzledVectors = 8;

struct Tiling {
  /// A block's tile of the result, and how much of the depth it holds in shared memory at a time.
  int rows, columns, depth;
  /// The part of the tile that one unit sums in registers. A unit is a warp on tensor cores, else a thread.
  int unitRows, unitColumns;
  int unitThreads;
  /// How many units share the depth within a block, and how many blocks share it.
  int slices = 1, splits = 1;
  /// How many pieces of the depth are in shared memory, or on their way there.
  int stages = 2;
  /// Whether warps multiply in groups of four, straight from shared memory. A stage's rows are then 128
  /// bytes.
  bool inGroups = false;

  int unitsAcross() const { return columns / unitColumns; }
  int unitsPerSlice() const { return rows / unitRows * unitsAcross(); }
  int threads() const { return unitsPerSlice() * slices * unitThreads; }
  /// The distances between rows in shared memory, which are padded to spread them over its banks.
  int operandPitch(DType dtype) const { return inGroups ? depth : depth + vectorLanes(dtype); }
  int sumPitch() const { return columns + 8; }
  int64_t sharedBytes(const MatrixProduct& product) const;
  /// How often each accumulator is added to, over so much of the depth.
  int64_t additions(const MatrixProduct& product, int64_t steps) const;
};

struct ProductSize {
  /// An open extent counts as a typical one.
  int64_t batch, rows, columns, depth;
  /// The most that the depth can be.
  int64_t greatestDepth;

  static ProductSize of(Grid& grid, const MatrixProduct& product);
};

/// Every tiling that suits the product and fits the target, the fastest first.
std::vector<Tiling> rankTilings(const Target& target, const MatrixProduct& product, const ProductSize& size);

}  // namespace baton::gpu
