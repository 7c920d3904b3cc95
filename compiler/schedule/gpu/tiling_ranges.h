// Choosing a few tilings for a product with open extents, each for a range of sizes.
#pragma once

#include "compiler/schedule/gpu/tiling.h"

namespace baton::gpu {

/// The open size that a product's tiling depends on most.
struct LeadingSize {
  Scalar extent;
  /// For remarks.
  std::string_view unit;
  /// Whether it counts rows or columns.
  bool isSide = false;

  static LeadingSize of(const ProductExtents& extents);
};

struct TilingRange {
  Tiling tiling;
  /// The greatest leading size that it is meant for. The last range has no end.
  int64_t most;
  /// A size in the middle of the range.
  ProductSize typical;
};

/// The tilings that between them come closest to the best one at every size, from small sizes to large.
/// Empty if no tile fits.
std::vector<TilingRange> chooseTilingRanges(Grid& grid, const MatrixProduct& product);

}  // namespace baton::gpu
