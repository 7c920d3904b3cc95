// Where a value's shape or dtype was decided, for error messages.
#pragma once

#include <optional>

#include "core/ir/module.h"
#include "core/support/pointer_map.h"

namespace baton {

class Origins {
 public:
  explicit Origins(const Module& module) : module_(module) {}

  /// Follows the value back through `let`s, tuples and first arguments, for as long as the shape, or the
  /// dtype, stays the same.
  const ExprNode& find(const ExprNode& value, bool ofDtype);

  /// Whether the same search for a dtype passes one of these nodes.
  bool takesDtypeFrom(const ExprNode& value, const PointerSet& nodes);

 private:
  const ExprNode* stepBack(const ExprNode& node, bool ofDtype);
  const ExprNode* sourceOf(const ExprNode& node);
  const ExprNode* valueOf(const Var& var);

  const Module& module_;
  /// Built on the first error that needs it.
  std::optional<PointerMap<const ExprNode*>> letValues_;
};

}  // namespace baton
