// What differs between two programs, by structure: numbering, local names, comments and layout do not count.
#pragma once

#include <string>

#include "core/ir/module.h"

namespace baton {

/// The lines of the printed modules that differ, as a unified diff without context in which a tensor is shown
/// as a digest of its elements. Empty if the modules are alpha-equal.
std::string diffModules(const Module& before, const Module& after, std::string_view nameBefore = "before",
                        std::string_view nameAfter = "after");

/// The same with the lines of the files, for modules that are just as they were read.
std::string diffSources(const Module& before, const Module& after);

}  // namespace baton
