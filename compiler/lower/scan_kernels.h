// Running all the steps of a recurrent layer in one kernel.
#pragma once

#include "compiler/options.h"
#include "core/passes/manager/pass.h"

namespace baton {

/// A function that collects a value from each round of a loop, in the form that `baton import` gives it,
/// becomes one call of a kernel. A small step takes less time than the host program needs to reach it. A GPU
/// keeps its launches.
Pass fuseScans(Device device);

}  // namespace baton
