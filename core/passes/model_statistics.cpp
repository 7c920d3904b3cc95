#include "core/passes/model_statistics.h"

#include "core/analysis/sealed.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/specialize.h"
#include "core/passes/transforms.h"

namespace baton::passes {

FunctionStatistics modelStatistics(const Module& module, Symbol name, const std::set<std::string>& inputs) {
  const Module flat = toGraphNormalForm()(inlineCalls()(toGraphNormalForm()(module)));
  // A function that stays a call must count in its caller's sizes, and can be given them only once it holds
  // no other functions.
  const Module opened = inlineCalls(/*opensSealed=*/true)(flat);
  const auto inCallersSizes = [&](const Expr& /*before*/, const Expr& node) -> Expr {
    const Function* callee = node->is<Apply>() ? calledFunction(node->as<Apply>(), opened) : nullptr;
    if (!callee || !isSealed(*callee) || !canInline(*callee) || !usesExtentNames(*callee)) return node;
    const Ref<Function> sized = specializedFor(node->as<Apply>(), *callee, flat);
    if (!sized) return node;
    Exprs children(node->children().begin(), node->children().end());
    children[0] = sized;
    const Expr call = node->untypedCopy(std::move(children), node->range());
    call->setType(node->type());
    return call;
  };
  const Expr function = rewrite(flat.findFunction(name), inCallersSizes, kUnsealed);
  return statisticsOf(function->as<Function>(), flat, inputs);
}

}  // namespace baton::passes
