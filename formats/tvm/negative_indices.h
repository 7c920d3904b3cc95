// Baton counts a negative index from the end, as ONNX does, where TVM reads outside the tensor.
#pragma once

#include "core/ir/expr.h"

namespace baton::tvm {

/// Untyped calls that give TVM no negative index for this typed call; null if it can get none.
Expr withIndicesWrapped(const Call& call);

}  // namespace baton::tvm
