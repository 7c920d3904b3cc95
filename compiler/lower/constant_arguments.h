// Moving weights into the functions that they are passed to.
#pragma once

#include <span>

#include "core/ir/module.h"

namespace baton {

/// Replaces each parameter that always receives the same constant, as a loop's weights do, by that constant.
/// Schedules can then pack it once instead of in every call. Needs a typed module, and keeps it typed.
Module inlineConstantArguments(Module module, std::span<const Symbol> entries);

}  // namespace baton
