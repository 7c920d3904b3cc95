// Moving part of a graph into a function of its own.
#pragma once

#include "core/ir/traverse.h"
#include "core/passes/rewrite/pattern.h"

namespace baton {

struct Outlined {
  /// Typed, and without free variables.
  Expr function;
  /// The nodes outside that it reads, one for each parameter.
  Exprs args;
};

/// Copies the typed, pure nodes below `result` for which `isInside` holds. Parameters are named `stem` and a
/// number. Globals, operators and constructors are always inside; a function literal is if `isInside` says
/// so.
Outlined outline(const Expr& result, Descend isInside, Attrs attrs, std::string_view stem = "p");

/// A call of the outlined function that stands for `result`.
Expr callInPlaceOf(const Expr& result, const Expr& callee, Exprs args);

/// Replaces each node that is a key of `parts` by a call of its outlined function.
Expr callOutlined(const Expr& root, const PointerMap<Outlined>& parts, Descend descend);

/// Which nodes of a graph read which.
class Readers {
 public:
  Readers(Expr root, Descend descend);

  /// In post order.
  const std::vector<const ExprNode*>& nodes() const { return nodes_; }
  std::span<const ExprNode* const> of(const ExprNode& node) const;
  /// The first of a match's steps whose value reaches the graph's result by a way that avoids the match's
  /// root, which is the first step; or null.
  Expr stepUsedElsewhere(const Exprs& steps) const;

 private:
  struct Entry {
    size_t position = 0;
    std::vector<const ExprNode*> readers;
  };

  Expr root_;
  std::vector<const ExprNode*> nodes_;
  PointerMap<Entry> entries_;
};

/// A match's interior, without the function literals that it calls and the nodes within them.
Exprs stepsOf(const PatternMatch& match);

/// Whether the node is pure dataflow, or calls a function literal that has only that and captures nothing.
bool canBeOutlined(const ExprNode& node);

/// Wraps each match of the pattern in a function with these attributes and `PartitionedFromPattern`, working
/// from the result back. A match is passed over if `check` refuses its root, if it overlaps an earlier one,
/// or if one of its inner nodes is used elsewhere. As in TVM, an inner node that only leads back into the
/// match is computed both inside and outside.
Expr partitionByPattern(const DFPattern& pattern, const Expr& expr, const Attrs& attrs = {},
                        const DFPattern::Predicate& check = nullptr);

}  // namespace baton
