// Walking and rebuilding expressions. Each node is met once, and nothing here recurses.
#pragma once

#include "core/ir/expr.h"
#include "core/support/function_ref.h"
#include "core/support/pointer_map.h"

namespace baton {

/// Decides whether a walk goes into a node's children. The node itself is met either way.
using Descend = FunctionRef<bool(const ExprNode&)>;

/// The nodes below the roots, each after its children.
std::vector<const ExprNode*> postOrder(std::span<const Expr> roots, Descend descend);
std::vector<const ExprNode*> postOrder(const Expr& root, Descend descend);
std::vector<const ExprNode*> postOrder(const Expr& root);

/// Gets a node as it was, and the same node with its children already rewritten; gives its replacement.
using RewriteStep = FunctionRef<Expr(const Expr& before, const Expr& rebuilt)>;

/// Rewrites from the leaves up. What is unchanged comes back as the same node, and sharing survives.
Expr rewrite(const Expr& root, RewriteStep step, Descend descend);
Expr rewrite(const Expr& root, RewriteStep step);

/// Replaces the nodes that are keys of the map, usually variables.
Expr substitute(const Expr& root, const PointerMap<Expr>& replacements);

/// How many times each node is a child of another, binders aside.
PointerMap<uint32_t> countUses(std::span<const ExprNode* const> nodes);

/// Whether the child at this position binds a variable rather than using one.
bool isBinder(const ExprNode& parent, size_t position);

}  // namespace baton
