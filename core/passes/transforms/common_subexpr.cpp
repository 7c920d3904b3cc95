#include <algorithm>

#include "core/analysis/equality.h"
#include "core/analysis/scopes.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/transforms.h"

namespace baton::passes {
namespace {

/// Comparing weights would mean decoding and reading them all, for next to no gain.
bool isWorthComparing(const ExprNode& node) {
  constexpr int64_t kMaxElements = 1024;
  if (!node.is<Constant>())
    return isPureDataflow(node) && (!node.is<Call>() || !node.as<Call>().op->identity);
  return node.type().isTensor() &&
         elementCount(node.type().shape()).value_or(kMaxElements + 1) <= kMaxElements;
}

/// Finds, for each node in the order of evaluation, an equal one that is sure to be evaluated before it.
class ValueNumbering {
 public:
  explicit ValueNumbering(const Scopes& scopes) : scopes_(scopes) {}

  Expr earlier(const Expr& node, const ExprNode& original) {
    if (!isWorthComparing(*node)) return {};
    size_t hash = hashOperation(*node);
    for (const Expr& child : node->children()) hash = hashCombine(hash, identity(child));
    const EvalScope& scope = scopes_.scopeOf(original);
    Entry& entry = entries_[reinterpret_cast<const void*>(hash | 1)];
    if (entry.node && entry.scope->encloses(scope) && isSame(*entry.node, *node)) return entry.node;
    entry = {node, &scope};
    return {};
  }

 private:
  struct Entry {
    Expr node;
    const EvalScope* scope = nullptr;
  };

  /// Each mention of a weight may be a node of its own.
  static size_t identity(const Expr& node) {
    return node->is<Constant>() ? reinterpret_cast<size_t>(node->as<Constant>().data.get())
                                : reinterpret_cast<size_t>(node.get());
  }

  static bool isSame(const ExprNode& a, const ExprNode& b) {
    return a.type() == b.type() && sameOperation(a, b) &&
           std::equal(a.children().begin(), a.children().end(), b.children().begin(), b.children().end(),
                      [](const Expr& x, const Expr& y) { return identity(x) == identity(y); });
  }

  const Scopes& scopes_;
  /// Keyed by hash, in a flat table, which allocates nothing for each node.
  PointerMap<Entry> entries_;
};

}  // namespace

Pass eliminateCommonSubexpr() {
  return graphPass({"EliminateCommonSubexpr", 3, {}, "Computes equal calls, tuples and projections once."},
                   [](const Function& function, const Module& module, PassContext& context) {
                     ValueNumbering values(context.analyses.of<Scopes>(&function));
                     GraphRewriter rewriter(&module);
                     return rewriter.run(&function, [&](const Expr& node) {
                       return values.earlier(node, *rewriter.original());
                     });
                   });
}

}  // namespace baton::passes
