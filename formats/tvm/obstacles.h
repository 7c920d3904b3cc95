// The calls that TVM 0.19 cannot parse or build whatever their attributes' spelling, and what stands in for
// them. The export replaces them, and the linter reports them.
#pragma once

#include <optional>
#include <string>

#include "core/ir/expr.h"

namespace baton::tvm {

struct Obstacle {
  /// What is wrong, as a message.
  std::string problem;
  /// Gives other calls for the same result, which may meet obstacles of their own. Null if there are none.
  Expr (*replace)(const Call&) = nullptr;
  /// How their result may differ, as in "by one step"; empty if it does not.
  std::string_view difference;
};

/// For a typed call of a built-in operator.
std::optional<Obstacle> obstacleTo(const Call& call);

/// Whether the argument is a scale or a zero point, whose value TVM reads before it folds any constant.
bool isQuantizationParameter(const Call& call, size_t position);

inline constexpr std::string_view kByOneStep = "by one step";

}  // namespace baton::tvm
