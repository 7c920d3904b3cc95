#include "linter/graph_index.h"

#include <utility>

#include "core/ir/traverse.h"

namespace baton {

bool isForeignFunction(const ExprNode& node) {
  return node.is<Function>() && node.as<Function>().attrs.isSet("Compiler");
}

GraphIndex::GraphIndex(const Module& module) : byKind_(static_cast<size_t>(ExprKind::OpaqueFunc) + 1) {
  Exprs roots, foreignParts;
  for (const GlobalDef& global : module.globals()) roots.push_back(global.function);
  for (const ExprNode* node :
       postOrder(roots, [](const ExprNode& node) { return !isForeignFunction(node); })) {
    add(*node, false);
    if (isForeignFunction(*node))
      foreignParts.insert(foreignParts.end(), node->children().begin(), node->children().end());
  }
  for (const ExprNode* node : postOrder(foreignParts, [](const ExprNode&) { return true; })) add(*node, true);
  resolveLets();
}

void GraphIndex::add(const ExprNode& node, bool foreign) {
  nodes_.push_back(&node);
  if (node.is<Var>()) return;
  const Call* call = node.tryAs<Call>();
  if (!call) return byKind_[static_cast<size_t>(node.kind())].push_back(&node);
  size_t& slot = operatorSlots_[call->op];
  if (slot == 0) {
    byOperator_.push_back({call->op});
    slot = byOperator_.size();
  }
  (foreign ? byOperator_[slot - 1].foreign : byOperator_[slot - 1].own).push_back(call);
}

void GraphIndex::resolveLets() {
  for (const ExprNode* node : ofKind(ExprKind::Let)) {
    const Let& let = node->as<Let>();
    lets_[&let.var()] = &let;
    values_[&let] = let.body().get();
    // An annotation may have `?` where the value has not, and then they are not the same to a rule.
    if (let.var().type() == let.value()->type()) values_[&let.var()] = let.value().get();
  }
  if (values_.size() == 0) return;
  for (const ExprNode* start : nodes_) {
    if (!start->is<Var>() && !start->is<Let>()) continue;
    const ExprNode* end = start;
    for (size_t steps = 0; values_.contains(end) && steps <= values_.size(); ++steps) end = values_.get(end);
    for (const ExprNode* at = start; at != end && values_.contains(at);) at = std::exchange(values_[at], end);
  }
}

}  // namespace baton
