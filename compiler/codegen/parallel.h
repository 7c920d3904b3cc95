// Threads for code generation. Their stacks are large, since it recurses on the depth of an expression.
#pragma once

#include <cstddef>

#include "core/support/function_ref.h"

namespace baton::codegen {

/// Runs `work` for each number below `count`, and throws the exception of the lowest number that had one.
void runOnAllProcessors(size_t count, FunctionRef<void(size_t)> work);

}  // namespace baton::codegen
