// Launches in which several threads share each row's reductions: sums, means, softmax, normalisation, and
// the product of a matrix and a vector.
#pragma once

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

/// Whether there are reductions, and each is over a box: its extents read no memory and none of its axes.
bool hasBoxReductions(Grid& grid, const RowSpace& space);

/// How a block's threads are mapped onto rows.
struct RowMapping {
  /// Both are powers of two.
  int rowsPerBlock, threadsPerRow;
  /// Whether neighbouring threads take neighbouring rows, rather than the same one. Loads then coalesce where
  /// memory runs across the rows.
  bool isAcrossRows = false;

  int threads() const { return rowsPerBlock * threadsPerRow; }
  Scalar rowOf(const Scalar& thread) const {
    return isAcrossRows ? thread % rowsPerBlock : thread / threadsPerRow;
  }
  /// The thread's number among those of its row.
  Scalar rankOf(const Scalar& thread) const {
    return isAcrossRows ? thread / rowsPerBlock : thread % threadsPerRow;
  }
};

/// The elements in the widest vector that the nest's loads have use for.
int mostRowLanes(const Nest& nest);
/// The neighbours along the axes that a thread takes together.
int rowVectorWidth(Grid& grid, const Nest& nest, const Axes& axes);

/// Has the threads of a row compute it at `point`, and store it if it is valid. All the block's threads must
/// come here.
void computeRow(Grid& grid, const Nest& nest, const RowSpace& space, const RowMapping& mapping,
                const Scalar& thread, const Point& point, const Scalar& valid);

void launchRows(Grid& grid, const Nest& nest, const RowSpace& space, const RowMapping& mapping);

}  // namespace baton::gpu
