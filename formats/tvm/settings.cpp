#include "formats/tvm/settings.h"

#include <algorithm>

#include "core/analysis/call_graph.h"
#include "core/analysis/calls.h"
#include "core/analysis/sealed.h"
#include "core/analysis/static_forms.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/types/infer.h"
#include "formats/tvm/obstacles.h"

namespace baton::tvm {
namespace {

bool isSettingOfOperator(const Call& call, size_t position) {
  if (call.op->name == "arange" || isQuantizationParameter(call, position)) return true;
  const std::optional<StaticForm> form = isDynamicOperator(*call.op) ? staticFormOf(call) : std::nullopt;
  return form && std::ranges::any_of(form->attributes,
                                     [&](const auto& moved) { return std::cmp_equal(moved.arg, position); });
}

/// `values` has a constant for each parameter that goes, and null for the others.
Expr withParamsBound(const Function& function, const Exprs& values) {
  Exprs params;
  PointerMap<Expr> constants;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i]) {
      constants[&function.param(i)] = values[i];
    } else {
      params.push_back(function.params()[i]);
    }
  }
  return freshCopy(makeFunction(std::move(params), substitute(function.body(), constants),
                                function.resultAnnotation, function.typeParams, function.attrs,
                                function.range()));
}

}  // namespace

Settings::Settings(const Module& module) : module_(module) {
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      for (const Expr& child : node->children()) {
        if (child->is<Global>()) ++mentions_[child->as<Global>().name];
      }
    }
  }
}

bool Settings::isSetting(const ExprNode& node, size_t position) {
  if (const Call* call = asPlainCall(&node)) return isSettingOfOperator(*call, position);
  const Function* callee = position > 0 ? ownCallee(node) : nullptr;
  if (!callee) return false;
  const Var& param = callee->param(position - 1);
  return param.type().isStatic() && sourcesIn(*callee).contains(&param);
}

const Function* Settings::ownCallee(const ExprNode& node) const {
  if (!node.is<Apply>()) return nullptr;
  const ExprNode* callee = node.as<Apply>().callee().get();
  if (const auto* global = callee->tryAs<Global>()) {
    const auto mentions = mentions_.find(global->name);
    callee =
        mentions != mentions_.end() && mentions->second == 1 ? module_.findFunction(global->name) : nullptr;
  }
  return callee && isSealed(*callee) ? &callee->as<Function>() : nullptr;
}

const PointerSet& Settings::sourcesIn(const Function& function) {
  const auto [entry, isNew] = sources_.try_emplace(&function);
  PointerSet& sources = entry->second;
  if (!isNew) return sources;
  const std::vector<const ExprNode*> nodes = postOrder(function.body(), kUnsealed);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const bool passesOn = sources.contains(*node) && isPureDataflow(**node);
    const std::span<const Expr> children = (*node)->children();
    for (size_t i = 0; i < children.size(); ++i) {
      if (passesOn || isSetting(**node, i)) sources.insert(children[i].get());
    }
  }
  return sources;
}

std::optional<Module> withSettingsMovedIn(const Module& module) {
  Settings settings(module);
  Module result = module;
  bool hasMoved = false;
  const auto moveIn = [&](const Expr& before, const Expr& node) -> Expr {
    if (!settings.ownCallee(*before)) return node;
    Exprs values, args;
    for (const Expr& arg : node->as<Apply>().args()) {
      const bool moves = isConstantValue(arg) && settings.isSetting(*before, values.size() + 1);
      values.push_back(moves ? arg : Expr());
      if (!moves) args.push_back(arg);
    }
    if (args.size() == values.size()) return node;
    hasMoved = true;
    const Expr& callee = node->as<Apply>().callee();
    if (callee->is<Function>())
      return makeApply(withParamsBound(callee->as<Function>(), values), std::move(args), node->range());
    const Symbol name = callee->as<Global>().name;
    result.define(name, withParamsBound(*result.findFunction(name), values));
    return makeApply(makeGlobal(name, callee->range()), std::move(args), node->range());
  };
  // A function's own calls are changed before its caller takes parameters from it.
  const CallGraph graph(module);
  for (const Symbol name : graph.bottomUp()) {
    if (const Expr changed = rewrite(module.find(name), moveIn); changed.get() != module.find(name))
      result.define(name, changed);
  }
  return hasMoved ? std::optional(typed(result)) : std::nullopt;
}

}  // namespace baton::tvm
