// Keeping a PrimFunc that came from a file within its buffers.
#pragma once

#include "core/ir/expr.h"

namespace baton {

/// Adds a run-time check to each load and store that is not plainly in range, unless the function has the
/// attribute `unchecked`. The check is of the row-major position, not of each axis.
Expr guardIndices(const PrimFunc& function);

}  // namespace baton
