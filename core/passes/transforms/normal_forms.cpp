// BindEffects, ToANormalForm and ToGraphNormalForm.
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/through_lets.h"
#include "core/passes/transforms.h"

namespace baton::passes {
namespace {

Expr bindEverything(const Function& function) {
  const Scopes scopes(&function);
  PointerSet sealed;
  for (const EvalScope& scope : scopes.all()) {
    if (scope.depth > 1 && (isSealed(*scope.owner) || sealed.contains(scope.parent))) sealed.insert(&scope);
  }
  const auto needsLet = [&](const ExprNode& node, bool isLast) {
    // Binding the last step would turn a tail call into one that needs stack.
    const bool mayLoop = node.is<Apply>() || node.is<If>() || node.is<Match>();
    return &node != &function && !(isLast && mayLoop) && !sealed.contains(&scopes.scopeOf(node));
  };
  return rebind(scopes, {needsLet, [](const Let&, const Expr&) { return true; }});
}

}  // namespace

Pass bindEffects() {
  return modulePass(
      {"BindEffects", 0, {}, "Binds each step that has an effect by `let`, in the order of evaluation."},
      [](const Module& module, PassContext& context) {
        Module result = module;
        // A function that is marked as not to be optimised is lowered to kernels all the same.
        for (const GlobalDef& global : module.globals()) {
          if (const auto* function = global.function->tryAs<Function>())
            result.define(global.name, withEffectsBound(*function, module, context.analyses));
        }
        return result;
      });
}

Pass toANormalForm() {
  return functionPass(
      {"ToANormalForm", 1, {}, "Binds each step by `let`, in the order of evaluation."},
      [](const Function& function, const Module&, PassContext&) { return bindEverything(function); });
}

Pass toGraphNormalForm() {
  return graphPass({"ToGraphNormalForm", 1, {}, "Replaces each `let` of a pure value by sharing."},
                   [](const Function& function, const Module& module, PassContext& context) {
                     return inGraphForm(function, module, context.analyses);
                   });
}

}  // namespace baton::passes
