// Computing an operator call's value while compiling.
#pragma once

#include "core/ir/expr.h"
#include "core/loop/interpreter.h"

namespace baton {

/// The value of a typed call, as a typed constant or a tuple of them. Null if it reads an argument that is
/// not a constant, or runs past the budget. Throws `ProgramError` if the call fails or cannot be computed.
Expr evaluate(const Call& call, loop::Budget& budget);
/// The same without limits. The call may lack its type.
Expr evaluate(const Expr& call);

}  // namespace baton
