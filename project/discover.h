// Finding the source files that a command line names.
#pragma once

#include <string>
#include <vector>

#include "project/config.h"

namespace baton {

/// The files among `paths` (`-` too), and the `*.relay` and `*.rly` files below the folders among them,
/// each once and sorted within a folder's tree. Walks leave out hidden folders and what `.gitignore` or
/// `exclude` names; with `forceExclude`, `exclude` also holds for files that are named. Throws `Error`.
std::vector<std::string> findSources(const std::vector<std::string>& paths, ConfigFinder& configs,
                                     bool forceExclude = false);

}  // namespace baton
