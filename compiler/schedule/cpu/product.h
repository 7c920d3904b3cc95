// The register-tiled matrix product that every contraction comes down to.
#pragma once

#include <functional>

#include "compiler/schedule/cpu/dot.h"
#include "compiler/schedule/cpu/register_tile.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

struct DepthLoop {
  /// In groups of the dot instruction.
  Scalar extent;
  /// In elements of the left buffer.
  Scalar stride;
};

/// A left side that each thread copies for itself, a register tile at a time as it first meets them. A copy
/// that all shared would pass through the outer caches, which takes several times longer than making it.
struct ChunkCopy {
  /// The register tiles of a chunk, at most.
  int64_t tiles;
  /// The product declares these.
  std::vector<Buffer> buffers;
  /// Copies rows to the slots from `firstSlot` on.
  std::function<void(const Scalar& firstRow, const Scalar& count, const Scalar& firstSlot)> fill;
};

/// A left side whose taps do not lie at fixed distances. Each reads one row of `Product::left`.
struct TapRows {
  std::function<Scalar(const Scalar& batch, const Scalar& row, const Scalar& tap)> rowOf;
  /// The row of zeros, if there is one. A tap at which a whole tile would read it is passed over.
  Scalar padding;
  /// For paired terms, what `scaleRows` gave and the weights' `columnTerms`.
  Buffer rowTerms, columnTerms;
  /// If there is one, `rowOf` is given a row's slot.
  std::optional<ChunkCopy> copy;
};

struct Product {
  Scalar batches, rows, columns;
  /// Outermost first.
  std::vector<DepthLoop> depth;
  Dot dot;
  RegisterTile tile;
  /// Read in place, a group at a time.
  Buffer left;
  std::function<Scalar(const Scalar& batch, const Scalar& row)> rowStart;
  /// Takes the place of `rowStart`. The depth is then a loop over the taps and one along a row.
  std::optional<TapRows> taps;
  /// Packed as (batch, panel, depth, column of the panel, group).
  Buffer right;
  /// Takes one vector of sums, which is the `vector`th of its row and may reach beyond the last column.
  std::function<void(const Scalar& batch, const Scalar& row, const Scalar& vector, const Scalar& sums)>
      finish;
  /// If set, prefetches what `finish` will read for a tile's row, which starts at that vector.
  std::function<void(const Scalar& batch, const Scalar& row, const Scalar& vector)> prefetchFinish;
  /// The code that `finish` emits is short enough to repeat for each register.
  bool finishIsShort = true;
};

/// Gives the end of a remark on how the rows and the depth were cut, which may be empty.
std::string emitProduct(ScheduleBuilder& builder, const Product& product);

}  // namespace baton::schedule
