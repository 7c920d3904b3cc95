#include "core/analysis/call_graph.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/traverse.h"

namespace baton {
namespace {

std::vector<Symbol> mentionedGlobals(const BaseFunction& function, const Module& module) {
  std::vector<Symbol> names;
  std::unordered_set<Symbol> seen;
  for (const ExprNode* node : postOrder(&function)) {
    const auto* global = node->tryAs<Global>();
    if (global && module.find(global->name) && seen.insert(global->name).second)
      names.push_back(global->name);
  }
  return names;
}

}  // namespace

CallGraph::CallGraph(const Module& module) {
  for (const GlobalDef& global : module.globals()) orderFrom(global.name, module);
  for (const Symbol caller : bottomUp_) {
    for (const Symbol callee : callees(caller)) entries_[callee].callers.push_back(caller);
  }
  markCycles();
}

void CallGraph::orderFrom(Symbol root, const Module& module) {
  std::vector<std::pair<Symbol, size_t>> stack;
  const auto enter = [&](Symbol name) {
    const auto [found, added] = entries_.try_emplace(name);
    if (!added) return;
    found->second.callees = mentionedGlobals(*module.find(name), module);
    stack.emplace_back(name, 0);
  };
  for (enter(root); !stack.empty();) {
    auto& [name, next] = stack.back();
    if (next < callees(name).size()) {
      enter(callees(name)[next++]);
    } else {
      bottomUp_.push_back(name);
      stack.pop_back();
    }
  }
}

// Kosaraju's algorithm: in reverse finishing order, a search along callers finds exactly one cycle's members.
void CallGraph::markCycles() {
  std::unordered_set<Symbol> placed;
  for (auto root = bottomUp_.rbegin(); root != bottomUp_.rend(); ++root) {
    if (!placed.insert(*root).second) continue;
    std::vector<Symbol> members{*root};
    for (size_t i = 0; i < members.size(); ++i) {
      for (const Symbol caller : callers(members[i])) {
        if (placed.insert(caller).second) members.push_back(caller);
      }
    }
    const std::vector<Symbol>& direct = callees(*root);
    const bool isCycle = members.size() > 1 || std::find(direct.begin(), direct.end(), *root) != direct.end();
    for (const Symbol member : members) entries_[member].recursive = isCycle;
  }
}

const CallGraph::Entry& CallGraph::entry(Symbol name) const {
  static const Entry kAbsent;
  const auto found = entries_.find(name);
  return found == entries_.end() ? kAbsent : found->second;
}

std::vector<Symbol> CallGraph::reachableFrom(std::span<const Symbol> roots) const {
  std::vector<Symbol> reached;
  std::unordered_set<Symbol> seen;
  const auto reach = [&](Symbol name) {
    if (entries_.contains(name) && seen.insert(name).second) reached.push_back(name);
  };
  for (const Symbol root : roots) reach(root);
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const Symbol callee : callees(reached[i])) reach(callee);
  }
  return reached;
}

}  // namespace baton
