#include "compiler/lower/constant_arguments.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "core/analysis/call_graph.h"
#include "core/analysis/decodings.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/transforms.h"

namespace baton {
namespace {

const Global* calledGlobal(const ExprNode& node) {
  return node.is<Apply>() ? node.as<Apply>().callee()->tryAs<Global>() : nullptr;
}

/// The calls of each global that is not also used in some other way.
std::unordered_map<Symbol, std::vector<const Apply*>> directCalls(const Module& module,
                                                                  std::span<const Symbol> entries) {
  std::unordered_map<Symbol, std::vector<const Apply*>> calls;
  std::unordered_set<Symbol> escaping(entries.begin(), entries.end());
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      const Global* callee = calledGlobal(*node);
      if (callee) calls[callee->name].push_back(&node->as<Apply>());
      for (const Expr& child : node->children().subspan(callee ? 1 : 0)) {
        if (child->is<Global>()) escaping.insert(child->as<Global>().name);
      }
    }
  }
  for (const Symbol name : escaping) calls.erase(name);
  return calls;
}

/// The constants, and the calls that only decode constants of few bits.
PointerSet findWeights(const Module& module) {
  PointerSet weights;
  for (const GlobalDef& global : module.globals()) {
    const std::vector<const ExprNode*> nodes = postOrder(global.function);
    const PointerSet decodings = findDecodings(nodes);
    for (const ExprNode* node : nodes) {
      if (node->is<Constant>() || decodings.contains(node)) weights.insert(node);
    }
  }
  return weights;
}

/// The constant that the calls give a parameter, except where they pass that parameter on; or null.
Expr commonConstant(const Expr& param, size_t position, std::span<const Apply* const> calls,
                    const PointerSet& weights, const PointerMap<Expr>& constants) {
  Expr common;
  for (const Apply* call : calls) {
    const Expr& arg = call->args()[position];
    if (arg == param) continue;
    const Expr value = weights.contains(arg.get()) ? arg : constants.get(arg.get());
    if (!value || value->type() != param->type() || (common && common != value)) return {};
    common = value;
  }
  return common;
}

/// By parameter.
PointerMap<Expr> findConstants(const Module& module, std::span<const Symbol> entries) {
  const auto calls = directCalls(module, entries);
  PointerMap<Expr> constants;
  if (calls.empty()) return constants;
  const PointerSet weights = findWeights(module);
  const CallGraph graph(module);
  for (const Symbol name : graph.bottomUp() | std::views::reverse) {
    const Function* function = module.find(name)->tryAs<Function>();
    if (!function || !function->typeParams.empty() || !calls.contains(name)) continue;
    for (size_t i = 0; i < function->params().size(); ++i) {
      const Expr& param = function->params()[i];
      if (const Expr value = commonConstant(param, i, calls.at(name), weights, constants))
        constants[param.get()] = value;
    }
  }
  return constants;
}

/// A library offers its loops to callers too, who may pass them other weights. The program gets copies.
Module withOwnLoops(Module module, std::span<const Symbol> entries) {
  const auto calls = directCalls(module, {});
  std::unordered_map<Symbol, Symbol> copies;
  for (const Symbol name : entries) {
    const Function* function = module.find(name)->tryAs<Function>();
    if (!function || !calls.contains(name)) continue;
    const auto ownCalls = std::ranges::count_if(postOrder(function), [&](const ExprNode* node) {
      return calledGlobal(*node) && calledGlobal(*node)->name == name;
    });
    if (ownCalls == 0 || ownCalls == std::ssize(calls.at(name))) continue;
    module.define(copies[name] = module.freshName(name.str()), freshCopy(function));
  }
  if (copies.empty()) return module;
  const Module original = module;
  for (const GlobalDef& global : original.globals()) {
    if (copies.contains(global.name)) continue;
    module.define(global.name, rewrite(global.function, [&](const Expr& /*before*/, const Expr& node) {
                    const auto copy =
                        node->is<Global>() ? copies.find(node->as<Global>().name) : copies.end();
                    return copy == copies.end() ? node : makeGlobal(copy->second, node->range());
                  }));
  }
  return module;
}

Module inlineConstants(Module module, std::span<const Symbol> entries) {
  const PointerMap<Expr> constants = findConstants(module, entries);
  if (constants.size() == 0) return module;
  const Module original = module;
  // Of a function's parameters, or of the arguments for them, those that stay.
  const auto kept = [&](const Function& function, std::span<const Expr> values) {
    Exprs rest;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!constants.contains(function.params()[i].get())) rest.push_back(values[i]);
    }
    return rest;
  };
  const auto step = [&](const Expr& before, const Expr& rebuilt) -> Expr {
    if (const Expr* constant = constants.find(before.get())) return *constant;
    const Global* callee = calledGlobal(*rebuilt);
    const Function* function = callee ? original.find(callee->name)->tryAs<Function>() : nullptr;
    if (!function) return rebuilt;
    const Apply& call = rebuilt->as<Apply>();
    Exprs args = kept(*function, call.args());
    if (args.size() == call.args().size()) return rebuilt;
    return makeApply(makeGlobal(callee->name, callee->range()), std::move(args), call.range(), call.attrs);
  };
  for (const GlobalDef& global : original.globals()) {
    const Function* function = global.function->tryAs<Function>();
    if (!function) continue;
    module.define(global.name, makeFunction(kept(*function, function->params()),
                                            rewrite(function->body(), step), function->type().result(),
                                            function->typeParams, function->attrs, function->range()));
  }
  return module;
}

}  // namespace

Pass inlineConstantArguments(std::vector<Symbol> entries) {
  return modulePass(
      {"InlineConstantArguments", 0, {}, "Moves weights into the functions that they are passed to."},
      [entries = std::move(entries)](const Module& module, PassContext& context) {
        return inlineConstants(passes::inferType()(withOwnLoops(module, entries), context), entries);
      });
}

}  // namespace baton
