#include "core/ir/traverse.h"

#include <algorithm>

namespace baton {
namespace {

constexpr auto kEverywhere = [](const ExprNode&) { return true; };

}  // namespace

std::vector<const ExprNode*> postOrder(std::span<const Expr> roots, Descend descend) {
  struct Frame {
    const ExprNode* node;
    std::span<const Expr> waiting;
  };
  std::vector<const ExprNode*> order;
  std::vector<Frame> stack{{nullptr, roots}};
  PointerSet seen;
  while (!stack.empty()) {
    Frame& top = stack.back();
    if (top.waiting.empty()) {
      if (top.node) order.push_back(top.node);
      stack.pop_back();
      continue;
    }
    const ExprNode* next = top.waiting.front().get();
    top.waiting = top.waiting.subspan(1);
    if (!next->isShared() || seen.insert(next))
      stack.push_back({next, descend(*next) ? next->children() : std::span<const Expr>()});
  }
  return order;
}

std::vector<const ExprNode*> postOrder(const Expr& root, Descend descend) {
  return postOrder(std::span(&root, 1), descend);
}

std::vector<const ExprNode*> postOrder(const Expr& root) { return postOrder(root, kEverywhere); }

Expr rewrite(const Expr& root, RewriteStep step, Descend descend) {
  PointerMap<Expr> changed;
  const auto isChanged = [&](const Expr& child) { return changed.contains(child.get()); };
  for (const ExprNode* node : postOrder(root, descend)) {
    const Expr before = node;
    Expr rebuilt = before;
    if (std::any_of(node->children().begin(), node->children().end(), isChanged) && descend(*node)) {
      Exprs children(node->children().begin(), node->children().end());
      for (Expr& child : children) {
        if (const Expr* replacement = changed.find(child.get())) child = *replacement;
      }
      rebuilt = node->withChildren(std::move(children));
    }
    if (Expr after = step(before, rebuilt); after != before) changed[node] = std::move(after);
  }
  return isChanged(root) ? changed.get(root.get()) : root;
}

Expr rewrite(const Expr& root, RewriteStep step) { return rewrite(root, step, kEverywhere); }

Expr substitute(const Expr& root, const PointerMap<Expr>& replacements) {
  const auto replace = [&](const Expr& before, const Expr& rebuilt) {
    const Expr* replacement = replacements.find(before.get());
    return replacement ? *replacement : rebuilt;
  };
  return rewrite(root, replace, [&](const ExprNode& node) { return !replacements.contains(&node); });
}

bool isBinder(const ExprNode& parent, size_t position) {
  if (parent.is<Let>()) return position == 0;
  if (parent.is<Function>()) return position + 1 < parent.children().size();
  const Match* match = parent.tryAs<Match>();
  if (!match || position == 0) return false;
  const auto arm = std::partition_point(
      match->arms.begin(), match->arms.end(),
      [&](const Match::Arm& candidate) { return candidate.firstChild + candidate.varCount < position; });
  return position < arm->firstChild + arm->varCount;
}

PointerMap<uint32_t> countUses(std::span<const ExprNode* const> nodes) {
  PointerMap<uint32_t> uses;
  for (const ExprNode* node : nodes) {
    for (size_t i = 0; i < node->children().size(); ++i) {
      if (!isBinder(*node, i)) ++uses[node->children()[i].get()];
    }
  }
  return uses;
}

}  // namespace baton
