// DeadCodeElimination and RemoveUnusedFunctions.
#include <algorithm>
#include <unordered_set>

#include "core/analysis/call_graph.h"
#include "core/analysis/purity.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/transforms.h"
#include "core/support/split.h"

namespace baton::passes {
namespace {

/// Follows uses from the root, and enters a let's value only when its variable turns out to be used.
PointerSet deadLets(const Expr& root, Purity& purity) {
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
    if (const Let* let = node->tryAs<Let>(); let && (purity.moduleIsPure() || purity.canDrop(let->value()))) {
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
  return dead;
}

}  // namespace

Pass deadCodeElimination() {
  return graphPass(
      {"DeadCodeElimination", 1, {}, "Drops each `let` that nothing uses, unless it writes something."},
      [](const Function& function, const Module& module, PassContext& context) -> Expr {
        const PointerSet dead = deadLets(&function, context.analyses.of<Purity>(module));
        if (dead.size() == 0) return &function;
        return rewrite(&function, [&](const Expr& before, const Expr& rebuilt) {
          return dead.contains(before.get()) ? rebuilt->as<Let>().body() : rebuilt;
        });
      });
}

Pass removeUnusedFunctions(std::vector<Symbol> entries) {
  auto body = [entries = std::move(entries)](const Module& module, PassContext& context) {
    const auto exists = [&](Symbol name) { return module.find(name) != nullptr; };
    if (module.globals().size() < 2 || std::none_of(entries.begin(), entries.end(), exists)) return module;
    std::vector<Symbol> roots = entries;
    for (const std::string& name : splitText(context.option("relay.RemoveUnusedFunctions.keep").text(), ','))
      roots.emplace_back(name);
    const std::vector<Symbol> reached = context.analyses.of<CallGraph>(module).reachableFrom(roots);
    const std::unordered_set<Symbol> used(reached.begin(), reached.end());
    Module result = module;
    result.removeGlobalsIf([&](const GlobalDef& global) {
      return global.function->is<Function>() && !used.contains(global.name);
    });
    return result;
  };
  return modulePass({"RemoveUnusedFunctions", 1, {}, "Drops the Relay functions that `@main` cannot reach."},
                    body);
}

}  // namespace baton::passes
