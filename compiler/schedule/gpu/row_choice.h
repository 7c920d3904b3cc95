// Deciding how many threads share each row's reductions, at a fixed size or at each range of open ones.
#pragma once

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

/// Gives false if the nest has no reduction, or threads are better off alone.
bool scheduleRows(Grid& grid, const Nest& nest);
/// Takes any nest, and adds few variants, for use within one. Open rows are planned as few and long.
void scheduleFewRows(Grid& grid, const Nest& nest);

}  // namespace baton::gpu
