// Rewriting a typed graph from the leaves up, with types and use counts at hand for every step.
#pragma once

#include <functional>
#include <vector>

#include "core/analysis/sealed.h"
#include "core/passes/manager/pass.h"
#include "core/passes/rewrite/pattern.h"
#include "core/support/pointer_map.h"

namespace baton {

/// Leaves alone what is only inside a function for which `isSealed` holds. A replacement must have its node's
/// type, or it is ignored; it may know more extents where only operator calls and tuples would notice.
class GraphRewriter {
 public:
  /// Gets a typed node whose children are rewritten already, and gives its replacement or null. New nodes
  /// need neither types nor source ranges.
  using Step = FunctionRef<Expr(const Expr& node)>;

  explicit GraphRewriter(const Module* module = nullptr) : module_(module) {}
  Expr run(const Expr& root, Step step);

  /// Whether one node alone uses this one, so that it goes away with its user. This guides choices and is
  /// not exact for nodes that a step made.
  bool isUsedOnce(const Expr& node) const { return uses_.get(node.get()) <= 1; }
  /// The node as it was, during a step.
  const Expr& original() const { return original_; }
  /// Gives new nodes their types, and the source range of the node being rewritten.
  Expr adopt(const Expr& fresh) const;
  /// The same, but null if they are ill-typed.
  Expr tryAdopt(const Expr& fresh) const;

  /// Replaces a variable whose `let` comes to hold constants.
  bool inlinesConstants = false;

 private:
  Expr rewriteAll(const Expr& root, Step step);
  void survey(const std::vector<const ExprNode*>& nodes, const Expr& root);
  Expr rebuild(const ExprNode& node);
  Expr replacementOf(const Expr& node) const;
  bool accepts(const ExprNode& node, Type type);

  const Module* module_;
  Expr original_;
  bool mayRefine_ = true;
  bool hasRefined_ = false;
  PointerMap<Expr> changed_;
  /// May leave out a node that has one user.
  PointerMap<uint32_t> uses_;
  /// Nodes with unknown extents whose type reaches a branch, a variable or a function.
  PointerSet pinned_;
  PointerMap<std::vector<const Var*>> boundTo_;
};

struct RewriteRule {
  DFPattern pattern;
  /// Gives the replacement for the match's root; null, or the root, to decline.
  std::function<Expr(const PatternMatch&, const GraphRewriter&)> rewrite;
  /// Whether to leave the rule's own result as it is, as one must that still matches.
  bool once = false;
};

/// Applies the first rule that accepts each node of a typed expression, then rewrites what that made.
/// Throws `Error` if the rules never settle.
Expr rewritePatterns(const std::vector<RewriteRule>& rules, const Expr& expr, const Module* module = nullptr);

/// A function pass that may reorder, share and drop any node that is not a let's value or a scope's result,
/// since each step that has an effect is first bound by a `let`.
Pass graphPass(PassInfo info, FunctionRewrite rewrite);
Pass rewritePass(PassInfo info, std::vector<RewriteRule> rules);

}  // namespace baton
