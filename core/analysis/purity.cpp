#include "core/analysis/purity.h"

#include <algorithm>

#include "core/analysis/call_graph.h"
#include "core/analysis/scopes.h"
#include "core/ir/traverse.h"

namespace baton {
namespace {

Effects effectsOfOperator(const OpDef& op) { return {.writes = op.stateful || op.unknown}; }

/// The effects that stand in the node itself, whoever comes to run it.
Effects plainEffects(const ExprNode& node) {
  if (const Call* call = node.tryAs<Call>()) return effectsOfOperator(*call->op);
  if (const auto* value = node.tryAs<OpRef>()) return effectsOfOperator(*value->op);
  return {.allocates = node.is<RefCreate>(),
          .reads = node.is<RefRead>(),
          .writes = node.is<RefWrite>() || node.is<ExternFunc>() || node.is<OpaqueFunc>()};
}

bool callsValue(const ExprNode& node) {
  if (!node.is<Apply>()) return false;
  const ExprNode& callee = *node.as<Apply>().callee();
  return !callee.is<Global>() && !callee.is<Constructor>() && !callee.is<Function>();
}

}  // namespace

Effects& Effects::operator|=(Effects other) {
  allocates |= other.allocates;
  reads |= other.reads;
  writes |= other.writes;
  return *this;
}

const Purity::Summary& Purity::summary() {
  if (summary_) return *summary_;
  Summary& found = summary_.emplace();
  const CallGraph graph(module_);
  std::vector<Symbol> callersOfValues;
  for (const Symbol name : graph.bottomUp()) {
    Effects& own = found.ofGlobal[name];
    for (const ExprNode* node : postOrder(module_.find(name))) {
      own |= plainEffects(*node);
      if (callsValue(*node)) callersOfValues.push_back(name);
    }
    found.anywhere |= own;
  }
  for (const Symbol name : callersOfValues) found.ofGlobal[name] = found.anywhere;
  for (std::vector<Symbol> waiting = graph.bottomUp(); !waiting.empty();) {
    const Symbol callee = waiting.back();
    waiting.pop_back();
    for (const Symbol caller : graph.callers(callee)) {
      const Effects before = found.ofGlobal[caller];
      if ((found.ofGlobal[caller] |= found.ofGlobal[callee]) != before) waiting.push_back(caller);
    }
  }
  return found;
}

Effects Purity::effectsOfCalling(const ExprNode& callee) {
  if (callee.is<Constructor>()) return {};
  if (const auto* global = callee.tryAs<Global>()) {
    const auto found = summary().ofGlobal.find(global->name);
    return found == summary().ofGlobal.end() ? Effects{.allocates = true, .reads = true, .writes = true}
                                             : found->second;
  }
  const Function* literal = callee.is<Function>() ? &callee.as<Function>() : literals_.get(&callee);
  const Effects* ofBody = literal ? known_.find(literal->body().get()) : nullptr;
  return ofBody ? *ofBody : summary().anywhere;
}

Effects Purity::stepEffects(const ExprNode& node) {
  if (const auto* apply = node.tryAs<Apply>()) return effectsOfCalling(*apply->callee());
  return isAtom(node) || node.is<BaseFunction>() ? Effects() : plainEffects(node);
}

Effects Purity::effects(const Expr& expr) {
  if (const Effects* found = known_.find(expr.get())) return *found;
  asked_.push_back(expr);
  const auto isNew = [&](const ExprNode& node) {
    if (const Let* let = node.tryAs<Let>()) literals_[&let->var()] = let->value()->tryAs<Function>();
    return !known_.contains(&node);
  };
  for (const ExprNode* node : postOrder(expr, isNew)) {
    if (known_.contains(node)) continue;
    Effects total = stepEffects(*node);
    if (!node->is<Function>()) {
      for (const Expr& child : node->children()) total |= known_.get(child.get());
    }
    known_[node] = total;
  }
  return known_.get(expr.get());
}

bool Purity::holdsEffects(const Expr& expr) {
  effects(expr);
  for (const ExprNode* node :
       postOrder(expr, [&](const ExprNode& part) { return !holders_.contains(&part); })) {
    if (holders_.contains(node)) continue;
    const auto isHolder = [&](const Expr& child) { return holders_.get(child.get()); };
    const bool holds = !known_.get(node).none() || std::ranges::any_of(node->children(), isHolder);
    holders_[node] = holds;
  }
  return holders_.get(expr.get());
}

Effects Purity::ownEffects(const ExprNode& node) {
  if (node.is<Function>() || effects(&node).none()) return {};
  Effects own = stepEffects(node);
  for (size_t i = 0; i < node.children().size(); ++i) {
    if (opensScope(node, i)) own |= known_.get(node.children()[i].get());
  }
  return own;
}

}  // namespace baton
