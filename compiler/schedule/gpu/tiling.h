// The ways to divide a matrix product among thread blocks, warps and threads.
#pragma once

#include "compiler/schedule/gpu/product.h"

namespace baton::gpu {

/// The vectors in a row of a stage that `wgmma` reads. Row r holds vector v at v ^ (r % 8).
inline constexpr int kSwizzledVectors = 8;

/// The instruction that multiplies.
enum class Multiplier : uint8_t {
  Fma,    ///< Each thread works alone.
  Mma,    ///< A warp feeds the tensor cores from its registers.
  Wgmma,  ///< A warpgroup, which is four warps, feeds them from shared memory. A stage's rows are 128 bytes.
};

struct TileShape {
  /// A block's tile of the result.
  int rows, columns;
  /// A register tile: the part of that which one thread, or one warp on tensor cores, accumulates.
  int registerRows, registerColumns;
};

struct Tiling : TileShape {
  Multiplier multiplier = Multiplier::Fma;
  /// The length of a depth tile: as much of the depth as one stage in shared memory holds.
  int depth = 0;
  /// How many register tiles share the depth within a block (sliced-K), and how many blocks do (split-K).
  int slices = 1, splits = 1;
  /// How many depth tiles are in shared memory, or on their way there.
  int stages = 2;

  bool usesWgmma() const { return multiplier == Multiplier::Wgmma; }
  int registerTilesDown() const { return rows / registerRows; }
  int registerTilesAcross() const { return columns / registerColumns; }
  int threadsPerRegisterTile() const { return multiplier == Multiplier::Fma ? 1 : kWarpThreads; }
  int threads() const {
    return registerTilesDown() * registerTilesAcross() * slices * threadsPerRegisterTile();
  }
  int sumsPerThread() const { return registerRows * registerColumns / threadsPerRegisterTile(); }
  /// The distances between rows in shared memory, which are padded to spread them over its banks.
  int operandPitch(DType dtype) const { return usesWgmma() ? depth : depth + vectorLanes(dtype); }
  int sumPitch() const { return columns + 8; }

  /// For remarks.
  std::string str() const;
  int64_t sharedBytes(const MatrixProduct& product) const;
  /// The rows of a stage that pass through registers, because they cannot be copied.
  int gatheredRows(const MatrixProduct& product) const;
  /// How often each accumulator is added to, over so many steps of the depth.
  int64_t additions(const MatrixProduct& product, int64_t steps) const;
};

/// Every tiling that suits the product and fits the target.
std::vector<Tiling> possibleTilings(const Target& target, const MatrixProduct& product);

}  // namespace baton::gpu
