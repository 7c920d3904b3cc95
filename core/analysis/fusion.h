// Deciding which operator calls share a kernel. The pass FuseOps makes a function of each group.
#pragma once

#include <vector>

#include "core/ir/traverse.h"

namespace baton {

/// What the target can run as one kernel.
struct FusionRules {
  /// The most calls, tuples and projections in a group. With 1, each call is a group of its own.
  size_t mostMembers = 256;
  /// Whether two batched matrix products and the softmax between them may share a kernel.
  bool fusesAttention = false;
  /// Whether that kernel also scales and converts its queries, keys and values as it reads them.
  bool attentionConvertsOperands = false;
  /// A depthwise convolution or a pooling may share a kernel with the contractions next to it, if an image
  /// that passes between them has this many bytes. The default is never.
  int64_t leastChainedBytes = INT64_MAX;
};

struct FusedGroup {
  /// The call whose value the group gives.
  const Call* root;
  /// Calls that only rearrange elements may belong to several groups.
  PointerSet members;
};

/// Puts each call of a typed function into a group, except for annotations and calls that are not understood.
/// Steps that have effects must be bound by `let`s.
std::vector<FusedGroup> findFusedGroups(const Expr& function, const FusionRules& rules, Descend descend);

}  // namespace baton
