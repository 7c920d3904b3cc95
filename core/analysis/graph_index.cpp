#include "core/analysis/graph_index.h"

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
    add(*node, &CallsOf::own);
    if (isForeignFunction(*node))
      foreignParts.insert(foreignParts.end(), node->children().begin(), node->children().end());
  }
  for (const ExprNode* node : postOrder(foreignParts, [](const ExprNode&) { return true; }))
    add(*node, &CallsOf::foreign);
}

void GraphIndex::add(const ExprNode& node, std::vector<const Call*> CallsOf::* calls) {
  nodes_.push_back(&node);
  if (node.is<Var>()) return;
  if (const Let* let = node.tryAs<Let>()) lets_[&let->var()] = let;
  const Call* call = node.tryAs<Call>();
  if (!call) return byKind_[static_cast<size_t>(node.kind())].push_back(&node);
  size_t& slot = operatorSlots_[call->op];
  if (slot == 0) {
    byOperator_.push_back({call->op});
    slot = byOperator_.size();
  }
  (byOperator_[slot - 1].*calls).push_back(call);
}

const ExprNode* GraphIndex::stepThroughLet(const ExprNode& node) const {
  if (const ExprNode* end = shortcuts_.get(&node)) return end;
  if (node.is<Let>()) return node.as<Let>().body().get();
  const Let* let = node.is<Var>() ? letOf(node) : nullptr;
  // An annotation may have `?` where the value has not, and then they are not the same to a rule.
  return let && node.type() == let->value()->type() ? let->value().get() : nullptr;
}

const ExprNode& GraphIndex::followLets(const ExprNode& node) const {
  constexpr size_t kShortChain = 4;
  const ExprNode* end = &node;
  size_t steps = 0;
  for (const ExprNode* next = stepThroughLet(node); next && steps <= nodes_.size();
       next = stepThroughLet(*end)) {
    end = next;
    ++steps;
  }
  for (const ExprNode* at = &node; steps > kShortChain && at != end;) {
    const ExprNode* next = stepThroughLet(*at);
    shortcuts_[std::exchange(at, next)] = end;
  }
  return *end;
}

}  // namespace baton
