#include "core/passes/rewrite/dead_lets.h"

#include "core/ir/traverse.h"

namespace baton {

/// Follows uses from the root, and enters a let's value only when its variable turns out to be used.
Expr withoutDeadLets(const Expr& root, FunctionRef<bool(const Let&)> canDrop) {
  std::vector<const Let*> candidates;
  PointerMap<const Let*> letOf;
  PointerSet live;
  std::vector<const ExprNode*> waiting{root.get()};
  while (!waiting.empty()) {
    const ExprNode* node = waiting.back();
    waiting.pop_back();
    if (node->isShared() && !live.insert(node)) continue;
    if (const Let* binding = node->is<Var>() ? letOf.get(node) : nullptr)
      waiting.push_back(binding->value().get());
    if (const Let* let = node->tryAs<Let>(); let && canDrop(*let)) {
      letOf[&let->var()] = candidates.emplace_back(let);
      waiting.push_back(let->body().get());
      continue;
    }
    for (const Expr& child : node->children()) waiting.push_back(child.get());
  }
  PointerSet dead;
  for (const Let* let : candidates) {
    if (!live.contains(&let->var())) dead.insert(let);
  }
  if (dead.size() == 0) return root;
  return rewrite(root, [&](const Expr& before, const Expr& rebuilt) {
    return dead.contains(before.get()) ? rebuilt->as<Let>().body() : rebuilt;
  });
}

std::unordered_set<std::string> unusedNames(const Expr& root) {
  const std::vector<const ExprNode*> nodes = postOrder(root);
  const PointerMap<uint32_t> uses = countUses(nodes);
  std::unordered_set<std::string> names;
  for (const ExprNode* node : nodes) {
    if (node->is<Var>() && uses.get(node) == 0) names.insert(node->as<Var>().name);
  }
  return names;
}

Expr withoutOrphanedLets(const Expr& after, const Expr& before) {
  const std::unordered_set<std::string> kept = unusedNames(before);
  return withoutDeadLets(after, [&](const Let& let) { return !kept.contains(let.var().name); });
}

}  // namespace baton
