#include "formats/tvm/functions.h"

#include <algorithm>

#include "core/analysis/call_graph.h"
#include "core/analysis/variables.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/transforms.h"
#include "core/types/infer.h"
#include "formats/tvm/known_values.h"
#include "project/weights.h"

namespace baton::tvm {
namespace {

Module rewriteNodes(Module module, RewriteStep step) {
  for (const GlobalDef& global : std::vector(module.globals()))
    module.define(global.name, rewrite(global.function, step));
  return typed(module);
}

Module withMainParams(Module module, Exprs params, const PointerMap<Expr>& replacements = {}) {
  const Ref<Function> main = module.findFunction("main");
  module.define("main", makeFunction(std::move(params), substitute(main->body(), replacements),
                                     main->resultAnnotation, main->typeParams, main->attrs, main->range()));
  return typed(module);
}

Expr tupleOfParams(const std::string& name, Type type, SourceRange range, Exprs& params) {
  if (!type.isTuple()) return params.emplace_back(typedVar(name, type, range));
  Exprs fields;
  for (const Type field : type.parts())
    fields.push_back(tupleOfParams(strFormat("{}.{}", name, fields.size()), field, range, params));
  return makeTuple(std::move(fields), range);
}

/// A `.params` file holds only tensors, so a tuple of weights becomes a parameter for each field.
Module withoutTuplesOfWeights(const Module& module, const NamedTensors& weights) {
  Exprs params;
  PointerMap<Expr> tuples;
  for (const Expr& param : module.findFunction("main")->params()) {
    const std::string& name = param->as<Var>().name;
    const auto isWeight = [&](const Keys& keys) { return weights.contains(keys.front()); };
    if (param->type().isTuple() && std::ranges::any_of(fieldKeys({name}, param->type()), isWeight)) {
      tuples[param.get()] = tupleOfParams(name, param->type(), param->range(), params);
    } else {
      params.push_back(param);
    }
  }
  return tuples.size() == 0 ? module : withMainParams(module, std::move(params), tuples);
}

/// TVM fuses nothing across a `let`, and one whose type says more or less of the extents than its value's
/// would stay in graph form. TVM learns nothing from such a type.
Module inGraphForm(const Module& module) {
  const Module graph = passes::toGraphNormalForm()(module);
  PointerMap<Expr> plainVars;
  for (const GlobalDef& global : graph.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      const Let* let = node->tryAs<Let>();
      if (let && let->var().type().isTensor() && let->var().type() != let->value()->type())
        plainVars[&let->var()] = makeVar(let->var().name, {}, let->var().range());
    }
  }
  if (plainVars.size() == 0) return graph;
  return passes::toGraphNormalForm()(rewriteNodes(graph, [&](const Expr& before, const Expr& node) {
    if (const Expr* plain = plainVars.find(before.get())) return *plain;
    const Let* let = before->tryAs<Let>();
    if (!let || !plainVars.contains(&let->var()) || !let->var().type().isStatic()) return node;
    const std::span<const Expr> parts = node->children();
    return makeLet(parts[0], makeReshape(parts[1], let->var().type().shape()), parts[2], node->range());
  }));
}

/// The weights that only gave settings are constants now.
Module withoutUnusedWeights(const Module& module, const NamedTensors& weights) {
  const Function& main = *module.findFunction("main");
  const PointerMap<uint32_t> uses = countUses(postOrder(&main));
  Exprs params(main.params().begin(), main.params().end());
  std::erase_if(params, [&](const Expr& param) {
    return uses.get(param.get()) == 0 && weights.contains(param->as<Var>().name);
  });
  return params.size() == main.params().size() ? module : withMainParams(module, std::move(params));
}

bool mentions(Type type, Symbol variable) {
  return (type.is(TypeKind::Variable) && type.name() == variable) ||
         std::ranges::any_of(type.parts(), [&](Type part) { return mentions(part, variable); });
}

/// TVM's lambda lifting gives a wrong type to a function that uses its parent's type parameters but captures
/// no variable, as several in the standard library do. So those become globals here.
Module withGenericLambdasLifted(Module module) {
  const CallGraph graph(module);
  for (const Symbol name : graph.bottomUp()) {
    const Ref<Function> parent = module.findFunction(name);
    if (!parent || parent->typeParams.empty()) continue;
    const auto lift = [&](const Expr& before, const Expr& node) {
      if (!node->is<Function>() || before == parent || !freeVars(node).empty()) return node;
      std::vector<Symbol> used = parent->typeParams;
      std::erase_if(used, [&](Symbol variable) { return !mentions(before->type(), variable); });
      const Function& lambda = node->as<Function>();
      if (used.empty() || !lambda.typeParams.empty()) return node;
      const Symbol lifted = module.freshName(name.str() + "_step");
      module.define(lifted,
                    makeFunction({lambda.params().begin(), lambda.params().end()}, lambda.body(),
                                 before->type().result(), std::move(used), lambda.attrs, lambda.range()));
      return makeGlobal(lifted, node->range());
    };
    if (const Expr changed = rewrite(parent, lift); changed != parent) module.define(name, changed);
  }
  return typed(module);
}

}  // namespace

Module withTvmFunctions(Module module, const NamedTensors& weights) {
  module = withoutTuplesOfWeights(module, weights);
  module = withGenericLambdasLifted(rewriteNodes(std::move(module), wrapOperator));
  return withoutUnusedWeights(withKnownSettings(inGraphForm(module), weights), weights);
}

}  // namespace baton::tvm
