// The `qnn.` operators on blocks and on packed integers, spelled in the operators that TVM has.
#pragma once

#include "core/ir/expr.h"

namespace baton::passes {

/// Each takes a typed call, and gives null if the axis that it works along is open.
Expr legalizeUnpack(const Call& call);
Expr legalizeBlockQuantize(const Call& call);
Expr legalizeBlockDequantize(const Call& call);

}  // namespace baton::passes
