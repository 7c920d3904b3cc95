// Which of a function's unknown extents are equal. Types say only `?`, but the operators' relations say more.
#pragma once

#include <map>

#include "core/analysis/symbolic.h"
#include "core/ir/expr.h"

namespace baton {

/// Takes time in proportion to the number of nodes, and next to none if every type is static.
class EqualExtents {
 public:
  /// Needs a typed function.
  explicit EqualExtents(const Expr& function);

  /// The shapes of a node's tensors, depth first; empty if nothing is known. Two extents that are not
  /// constants are equal at run time if they are the very same expression node.
  std::vector<Index> of(const ExprNode& node) const;

 private:
  Facts factsOf(const ExprNode& node);
  Facts deduced(const Call& call);
  Facts declared(Type type);
  void settle(Facts& facts, Type type);

  loop::Simplifier simplifier_;
  PointerMap<Facts> facts_;
  std::map<int64_t, Scalar> symbols_;
};

}  // namespace baton
