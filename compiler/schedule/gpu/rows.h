// Schedules in which a team of threads shares each reduction: sums, means, softmax, normalisation, and the
// product of a matrix and a vector.
#pragma once

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

/// Whether there are reductions, and each is over a box: its extents read no memory and none of its axes.
bool suitsTeams(Grid& grid, const RowSpace& space);

/// How a block's threads form teams.
struct Teams {
  /// Both are powers of two.
  int count, size;
  /// Whether neighbouring threads are in the same team, rather than in neighbouring teams.
  bool adjacent = true;

  Scalar teamOf(const Scalar& thread) const { return adjacent ? thread / size : thread % count; }
  Scalar memberOf(const Scalar& thread) const { return adjacent ? thread % size : thread / count; }
};

/// Has the thread's team compute the row at `point`, and store it if it is valid. All the block's threads
/// must come here.
void computeRow(Grid& grid, const Nest& nest, const RowSpace& space, const Teams& teams, const Scalar& thread,
                const Point& point, const Scalar& valid);

/// Gives false if the nest has no reduction, or threads are better off alone.
bool scheduleRows(Grid& grid, const Nest& nest);

}  // namespace baton::gpu
