// Moving weights into the functions that they are passed to.
#pragma once

#include <vector>

#include "core/passes/manager/pass.h"

namespace baton {

/// Replaces each parameter that always receives the same constant, as a loop's weights do, by that constant.
/// Schedules can then pack it once instead of in every call.
Pass inlineConstantArguments(std::vector<Symbol> entries);

}  // namespace baton
