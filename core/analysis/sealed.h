// Functions that stand for one kernel, one pattern or one device's work.
#pragma once

#include "core/ir/expr.h"

namespace baton {

/// A function marked `Primitive`, `Composite` or `Compiler`, whose body stands for one operation.
inline bool isSealed(const ExprNode& node) {
  const auto* function = node.tryAs<Function>();
  return function && (function->attrs.isSet("Primitive") || function->attrs.find("Composite") ||
                      function->attrs.find("Compiler"));
}
/// For a walk that stays out of such functions.
inline constexpr auto kUnsealed = [](const ExprNode& node) { return !isSealed(node); };

}  // namespace baton
