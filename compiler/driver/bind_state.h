// Turning some of a function's parameters and results into state, in the form of compiler/lower/state.h.
#pragma once

#include "core/ir/module.h"

namespace baton {

/// Each request is a parameter's name, in which `*` stands for any text. The parameters that it names are
/// paired in order with the last results, or with those from position N on if it ends in `=N`. Throws
/// `Error`.
Module bindState(Module module, Symbol function, std::span<const std::string> requests);

}  // namespace baton
