#include "core/passes/rewrite/through_lets.h"

#include <algorithm>

#include "core/analysis/purity.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/types/infer.h"

namespace baton {
namespace {

/// Whether the variable does something for types that its value alone would not.
bool shapesType(const Var& var, const Expr& value) {
  const Type type = var.type();
  return type != value->type() || !type.typeParams().empty() || type.contains(TypeKind::Unknown) ||
         (var.annotation && type.contains(TypeKind::Data) && !value->is<Var>());
}

/// `opens` is asked about each `let` that can go, and gets its rebuilt value.
Expr withoutLets(const Scopes& scopes, Purity& purity, FunctionRef<bool(const Let&, const Expr&)> opens) {
  const auto keepsLet = [&](const Let& let, const Expr& value) {
    const EvalScope* uses = scopes.scopeOfUses(let.var());
    // Without its `let`, a value that only a closure uses would be computed at each call, and a chain of
    // branches would come to nest as deep as it is long.
    const bool wouldSink = uses && uses != &scopes.scopeOf(let) && !isAtom(*value);
    // A rebuilt call that reads its arguments' values has no type yet, but will get the one that it had.
    return wouldSink || shapesType(let.var(), value->type() ? value : let.value()) ||
           !let.var().attrs.empty() || (!purity.moduleIsPure() && !purity.isPure(let.value())) ||
           !opens(let, value);
  };
  return rebind(scopes, {[](const ExprNode&, bool) { return false; }, keepsLet});
}

/// The nodes below a match's root that a pattern says something about.
PointerSet nodesLookedAt(std::span<const DFPattern> patterns, const Expr& graph) {
  PointerSet lookedAt;
  for (const ExprNode* node : postOrder(graph)) {
    for (const DFPattern& pattern : patterns) {
      const std::optional<PatternMatch> match = pattern.match(node);
      if (!match) continue;
      for (const auto& [part, matched] : match->bindings()) {
        const bool isWildcard = !part->test && !part->hasParts && part->operators.empty();
        if (!isWildcard && matched.get() != node) lookedAt.insert(matched.get());
      }
    }
  }
  return lookedAt;
}

}  // namespace

Expr inGraphForm(const Function& function, const Module& module, AnalysisCache& analyses) {
  const Scopes& scopes = analyses.of<Scopes>(&function);
  if (std::ranges::none_of(scopes.steps(), &EvalStep::binds)) return &function;
  return withoutLets(scopes, analyses.of<Purity>(module), [](const Let&, const Expr&) { return true; });
}

Expr withLetsOpenedFor(std::span<const DFPattern> patterns, const Expr& expr, const Module* module) {
  if (std::ranges::none_of(postOrder(expr), &ExprNode::is<Let>)) return expr;
  // What a call of a function value may do is judged by the whole module, which must so hold the expression.
  Module whole = module ? *module : Module();
  whole.define(whole.freshName("matched"), makeFunction({}, expr));
  Purity purity(std::move(whole));
  const Scopes scopes(expr);

  PointerMap<Expr> valueOf;
  const Expr graph = withoutLets(scopes, purity, [&](const Let& let, const Expr& value) {
    valueOf[&let] = value;
    return true;
  });
  if (valueOf.size() == 0) return expr;
  const PointerSet lookedAt = nodesLookedAt(patterns, typed(graph, module));
  if (lookedAt.size() == 0) return expr;
  const auto isInTheWay = [&](const Let& let, const Expr&) {
    return valueOf.contains(&let) && lookedAt.contains(valueOf.get(&let).get());
  };
  return typed(withoutLets(scopes, purity, isInTheWay), module);
}

}  // namespace baton
