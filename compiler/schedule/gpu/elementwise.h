// Schedules in which threads work alone.
#pragma once

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

/// Gives each thread a small box of elements, shaped so that its loads and stores are wide. This takes any
/// nest: broadcasts, transposes, pooling, depthwise convolutions.
void scheduleElementwise(Grid& grid, const Nest& nest);
/// The same without variants, for use within one. An open size is planned as a small one.
void scheduleSmallElementwise(Grid& grid, const Nest& nest);

/// Gives each thread one round of the independent loops at the top of the statement.
void scheduleLoops(Grid& grid, const Stmt& stmt);

}  // namespace baton::gpu
