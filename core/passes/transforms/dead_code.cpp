// DeadCodeElimination and RemoveUnusedFunctions.
#include <algorithm>
#include <unordered_set>

#include "core/analysis/call_graph.h"
#include "core/analysis/purity.h"
#include "core/passes/rewrite/dead_lets.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/transforms.h"
#include "core/support/split.h"

namespace baton::passes {

Pass deadCodeElimination() {
  return graphPass(
      {"DeadCodeElimination", 1, {}, "Drops each `let` that nothing uses, unless it writes something."},
      [](const Function& function, const Module& module, PassContext& context) -> Expr {
        Purity& purity = context.analyses.of<Purity>(module);
        return withoutDeadLets(
            &function, [&](const Let& let) { return purity.moduleIsPure() || purity.canDrop(let.value()); });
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
