#include "core/passes/rewrite/specialize.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/passes/rewrite/bindings.h"
#include "core/types/infer.h"

namespace baton {

Expr redeclared(const Function& function, FunctionRef<Type(const Var&)> typeFor) {
  PointerSet binders;
  for (const ExprNode* node : postOrder(&function)) {
    for (size_t i = 0; i < node->children().size(); ++i) {
      if (isBinder(*node, i)) binders.insert(node->children()[i].get());
    }
  }
  PointerSet params;
  for (const Expr& param : function.params()) params.insert(param.get());
  // What does not depend on these variables keeps its type, and stays shared with the caller.
  return rewrite(&function, [&](const Expr& before, const Expr& rebuilt) -> Expr {
    if (!binders.contains(before.get())) return rebuilt;
    const Var& var = before->as<Var>();
    const bool isDeclared = var.annotation || params.contains(&var);
    return makeVar(var.name, isDeclared ? typeFor(var) : Type(), var.range(), var.attrs);
  });
}

bool usesExtentNames(const Function& function) {
  const std::vector<const ExprNode*> nodes = postOrder(&function);
  return std::any_of(nodes.begin(), nodes.end(), [](const ExprNode* node) {
    return !node->is<Let>() && node->type() && hasNames(node->type());
  });
}

Ref<Function> specializedFor(const Apply& call, const Function& callee, const Module& module) {
  if (!call.type() || callee.params().size() != call.args().size()) return {};
  std::vector<ExtentMatch> matches;
  for (size_t i = 0; i < call.args().size(); ++i) {
    if (!call.args()[i]->type()) return {};
    matchExtents(callee.param(i).type(), call.args()[i]->type(), matches);
  }
  const auto standsForItself = [](const ExtentMatch& match) { return match.pattern == match.value; };
  const bool keepsNames =
      call.callee()->is<Function>() && std::all_of(matches.begin(), matches.end(), standsForItself);
  if (keepsNames && callee.type().result() == call.type()) return &callee;
  // A closure within it has names of its own, which may be spelled the same.
  const std::vector<const ExprNode*> nodes = postOrder(callee.body());
  if (std::any_of(nodes.begin(), nodes.end(), [](const ExprNode* node) { return node->is<Function>(); }))
    return {};

  ExtentBindings bindings;
  bindings.learn(matches);
  const auto renamed = [&](const Var& var) {
    return mapOpenExtents(var.type(), [&](Extent extent) {
      return keepsNames && !extent.hasFreshName() ? extent : bindings.valueOf(extent);
    });
  };
  try {
    const Expr copy = withResultType(redeclared(callee, renamed)->as<Function>(), call.type());
    return &typed(copy, &module)->as<Function>();
  } catch (const ProgramError&) {
    // The call fails if it is ever reached.
    return {};
  }
}

}  // namespace baton
