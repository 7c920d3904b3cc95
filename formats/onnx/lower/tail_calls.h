// The calls that a function makes of itself as its last step, which are the rounds of a loop.
#pragma once

#include "core/ir/expr.h"
#include "core/support/pointer_map.h"

namespace baton::onnx::lower {

class TailCalls {
 public:
  /// `self` is the global or the variable that names the function; it may be null.
  TailCalls(const Function& function, const Expr& self);

  bool empty() const { return calls_.empty(); }
  /// Whether some call passes on another value than this parameter.
  bool changes(size_t parameter) const;
  /// A tuple of the types of those parameters, and then that of the result.
  Type state() const;
  /// Whether the node is such a call, or a `let` or an `if` that may end in one.
  bool leadsOn(const ExprNode* node) const { return onward_.contains(node); }

 private:
  bool follow(const Expr& node, const Expr& self);

  const Function& function_;
  std::vector<const Apply*> calls_;
  PointerSet onward_;
};

}  // namespace baton::onnx::lower
