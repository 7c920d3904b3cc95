// Register tiles that decode their weights as they multiply by them.
#pragma once

#include "compiler/schedule/cpu/coded_weights.h"
#include "compiler/schedule/cpu/product.h"

namespace baton::schedule {

/// The height of the lowest tile in which rows of floats share their decoding. It has enough sums to hide
/// their latency.
inline constexpr int kLowTileRows = 4;

/// The left side of such a product, in terms of the weights' batch and depth, and of `row`.
struct CodedRows {
  Axis row;
  /// Float32, or else int8 with a `scale` that is the same throughout each segment.
  Scalar value, scale;
  /// The depth is summed in segments of this length, each with one scale and zero point on either side.
  int64_t segment;
};

/// Whether the processor has a fast product of int8 and codes of this width.
bool multipliesBytes(const CpuTarget& cpu, int bits);
/// The tile for many rows of int8.
RegisterTile tileForBytes(const ScheduleBuilder& builder);
/// The tile for many rows of floats. It needs 32 registers.
RegisterTile tileForFloats(const ScheduleBuilder& builder);

/// Emits the product in tiles of the given shape, which must have no more rows than the product does. For
/// floats, `kLowTileRows` are enough. Of `product` it uses the extents and `finish`.
void emitCodedTiles(ScheduleBuilder& builder, const Product& product, const RegisterTile& tile,
                    const WeightAxes& axes, const CodedWeights& weights, const CodedRows& rows);

}  // namespace baton::schedule
