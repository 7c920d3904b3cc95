#pragma once

#include "core/passes/manager/pass.h"

namespace baton {

/// Replaces arithmetic on shapes by `evaluate_extents` of a function's parameters. Each user gets a copy that
/// it can take into its own kernel, so the arithmetic takes no kernels and keeps no value in memory, and the
/// shapes that it leads to depend on no data.
Pass stateShapeFormulas();

}  // namespace baton
