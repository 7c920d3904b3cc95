// Finding the source files that a command line names, and working on them in parallel.
#pragma once

#include <string>
#include <vector>

#include "core/support/function_ref.h"
#include "project/config.h"

namespace baton {

/// The files among `paths` (`-` too), and the `*.relay` and `*.rly` files below the folders among them,
/// each once and sorted within a folder's tree. Walks leave out hidden folders and what `.gitignore` or
/// `exclude` names; with `forceExclude`, `exclude` also holds for files that are named. Throws `Error`.
std::vector<std::string> findSources(const std::vector<std::string>& paths, ConfigFinder& configs,
                                     bool forceExclude = false);

/// Calls `work` for each index below `count` on all processors, and rethrows the first exception.
void parallelFor(size_t count, FunctionRef<void(size_t)> work);

}  // namespace baton
