// Sharing work among the processors.
#pragma once

#include <cstddef>

#include "core/support/function_ref.h"

namespace baton {

/// Runs `work` for each number below `count`, and throws the exception of the lowest number that had one.
/// The threads have large stacks, since code generation recurses on the depth of an expression.
void runOnAllProcessors(size_t count, FunctionRef<void(size_t)> work);

}  // namespace baton
