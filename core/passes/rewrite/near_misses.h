// Saying why a pattern did not take a call that it has a place for.
#pragma once

#include <string>
#include <vector>

#include "core/passes/rewrite/pattern.h"

namespace baton {

struct NearMiss {
  const Call* call;
  /// A clause such as "it reads `add`, where the pattern has `nn.conv2d`".
  std::string reason;
};

/// For a function in graph form that has been partitioned by the pattern: the calls that are left of the
/// operators that it names, each with the reason, unless the reason lies with a later call.
std::vector<NearMiss> nearMisses(const DFPattern& pattern, const Expr& function);

}  // namespace baton
