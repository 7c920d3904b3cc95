// Deciding which operator calls share a kernel.
#pragma once

#include <vector>

#include "compiler/options.h"
#include "core/ir/expr.h"
#include "core/support/pointer_map.h"

namespace baton {

struct FusedGroup {
  /// The call whose value the kernel gives.
  const Call* root;
  /// The call that names and locates the kernel: its heaviest.
  const Call* main;
  /// Calls that only rearrange elements may belong to several groups.
  PointerSet members;
};

/// Puts each call of a typed function into a group, but for those that move no data.
std::vector<FusedGroup> fuseCalls(const Expr& function, const CompileOptions& options);

}  // namespace baton
