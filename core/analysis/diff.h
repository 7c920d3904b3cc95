// What differs between two programs, by structure: numbering, local names, comments and layout do not count.
#pragma once

#include <string>

#include "core/ir/module.h"

namespace baton {

/// A unified diff of the printed modules, in which values that correspond have the names that `before` gives
/// them, and a tensor is shown as a digest of its elements. Empty if the modules are alpha-equal.
std::string diffModules(const Module& before, const Module& after, std::string_view nameBefore = "before",
                        std::string_view nameAfter = "after");

}  // namespace baton
