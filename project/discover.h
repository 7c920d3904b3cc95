// Finding the source files that a command line names.
#pragma once

#include <string>
#include <vector>

#include "project/config.h"

namespace baton {

/// Whether `exclude` names the path in any configuration above it. The path of a folder ends in `/`.
bool isExcluded(const std::string& path, ConfigFinder& configs);

/// Whether `exclude` holds only within the folders that are searched, or also for the paths that are named.
enum class Exclusion : uint8_t { InWalks, Forced };

/// The files among `paths` (`-` too), and the `*.relay` and `*.rly` files below the folders among them,
/// each once and sorted within a folder's tree. Walks leave out hidden folders and what `.gitignore` or
/// `exclude` names. Throws `Error`.
std::vector<std::string> findSources(const std::vector<std::string>& paths, ConfigFinder& configs,
                                     Exclusion exclusion = Exclusion::InWalks);

}  // namespace baton
