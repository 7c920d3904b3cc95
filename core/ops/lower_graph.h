// Turning one call, or a group of calls, into a kernel.
#pragma once

#include "core/ir/expr.h"
#include "core/loop/kernel.h"
#include "core/support/function_ref.h"

namespace baton {

struct LoweredGraph {
  /// Each call's statements, one after another, with nothing inlined or scheduled.
  loop::Kernel kernel;
  /// The value for each of the kernel's parameters: an input, a field of one, or a constant.
  Exprs args;
};

/// Lowers the calls, tuples and projections from `root` down to the typed nodes for which `isInput` holds.
/// Constants are always inputs, and their buffers have `contents`. The results are the tensors of `root`,
/// depth first. Throws `ProgramError` for a call that cannot be computed.
/// Extents that are equal in the types become one, so that broadcasting between them costs nothing.
LoweredGraph lowerGraph(const Expr& root, FunctionRef<bool(const ExprNode&)> isInput);

/// The same for one call, whose arguments are the inputs.
LoweredGraph lowerCall(const Call& call);

/// Makes the kernel's parameters the buffers that its body reads, in order of first use: unread ones go,
/// unless they give an extent, and buffers with `contents` are added as constants.
void refreshParams(LoweredGraph& graph);

}  // namespace baton
