// The most memory that a function's inputs and results take at one time.
#pragma once

#include "core/ir/expr.h"
#include "core/ir/extent.h"
#include "core/support/function_ref.h"

namespace baton {

struct MemoryPeak {
  /// With each open extent taken as 1.
  double bytes = 0;
  /// In terms of the extents' names, or unknown.
  Extent formula;
  /// The call that is running then: the last of a fused group, or that of a function. Null if there is none.
  Expr layer;
};

/// For a typed function, if each tensor is freed after its last use. What stays within a fused group or
/// within a called function takes no memory, and neither does a view or a node for which `isWeight` holds.
MemoryPeak peakActivationMemory(const Function& function, FunctionRef<bool(const ExprNode&)> isWeight);

}  // namespace baton
