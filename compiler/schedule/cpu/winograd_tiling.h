// A 3x3 convolution cut into Winograd's tiles, as its schedule and its guard both see it.
#pragma once

#include <functional>
#include "compiler/schedule/common/windows.h"
#include "compiler/schedule/cpu/winograd_matrices.h"

namespace baton::schedule {

struct Convolution3x3 {
  /// The axes along which whole images follow each other, such as the batch.
  Axes images;
  SlidingWindow y, x;
  Axis channel, filter;
  /// The two factors of the sum.
  Scalar input, weight;
  /// The terms that the direct algorithm adds in one step, which is 2 in bfloat16. Winograd's stays in
  /// float32, since its transforms would magnify the errors.
  int directTerms = 1;

  /// The input of `channel` at a pixel of the padded image, and 0 beyond that image.
  Scalar inputAt(const Scalar& row, const Scalar& column) const {
    return when(row < y.length() && column < x.length(), x.at(y.at(input, row), column), 0.0);
  }

  /// The images' axes and then these three.
  Index axesWith(const Scalar& row, const Scalar& column, const Scalar& last) const {
    Index axes = varsOf(images);
    axes.insert(axes.end(), {row, column, last});
    return axes;
  }

  /// How many tiles of this size there are along each of the images' axes, down and across.
  Index tileCounts(int height, int width) const {
    Index counts = extentsOf(images);
    counts.insert(counts.end(), {ceilDiv(y.row.extent, height), ceilDiv(x.row.extent, width)});
    return counts;
  }
};

/// One tile of a chunk.
struct WinogradTile {
  /// Its position along each of `tileCounts`.
  Index place;
  /// Its row of the chunk's buffers.
  Scalar slot;
};

struct WinogradTiling {
  Convolution3x3 convolution;
  WinogradMatrices down, across;

  int points() const { return down.points() * across.points(); }
  int outputs() const { return down.outputs() * across.outputs(); }

  Scalar rowOf(const WinogradTile& tile, const Scalar& i) const {
    return tile.place.end()[-2] * down.outputs() + i;
  }
  Scalar columnOf(const WinogradTile& tile, const Scalar& j) const {
    return tile.place.back() * across.outputs() + j;
  }

  /// The values for `axesWith` at row `i` and column `j` of a tile.
  Index pointOf(const WinogradTile& tile, const Scalar& i, const Scalar& j, const Scalar& last) const {
    Index point(tile.place.begin(), tile.place.end() - 2);
    point.insert(point.end(), {rowOf(tile, i), columnOf(tile, j), last});
    return point;
  }

  /// Whether that pixel lies within the result, as those of the last tiles may not.
  Scalar isOutput(const WinogradTile& tile, const Scalar& i, const Scalar& j) const {
    return rowOf(tile, i) < convolution.y.row.extent && columnOf(tile, j) < convolution.x.row.extent;
  }
};

/// The tiles that go through the algorithm's steps together, and the memory between those steps.
struct WinogradChunk {
  /// How many of the slots hold a tile. The last chunk may be short.
  Scalar count;
  std::function<WinogradTile(const Scalar& slot)> tileAt;
  /// Both have the axes (slot, point, channel), and padding after the channels.
  Buffer inputs, outputs;
};

}  // namespace baton::schedule
