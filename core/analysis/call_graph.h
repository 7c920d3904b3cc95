// Which globals mention which. Passing a global as a value counts as calling it.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "core/ir/module.h"

namespace baton {

/// Covers the module's globals and those of its library that they reach.
class CallGraph {
 public:
  explicit CallGraph(const Module& module);

  /// Each once, in order of first mention; empty for an unknown name.
  const std::vector<Symbol>& callees(Symbol name) const { return entry(name).callees; }
  const std::vector<Symbol>& callers(Symbol name) const { return entry(name).callers; }
  /// Whether the global can reach itself.
  bool isRecursive(Symbol name) const { return entry(name).recursive; }
  /// Every global, with callees before their callers except within a cycle.
  const std::vector<Symbol>& bottomUp() const { return bottomUp_; }
  /// The roots that exist, and all that they reach.
  std::vector<Symbol> reachableFrom(std::span<const Symbol> roots) const;

 private:
  struct Entry {
    std::vector<Symbol> callees;
    std::vector<Symbol> callers;
    bool recursive = false;
  };
  const Entry& entry(Symbol name) const;
  void orderFrom(Symbol root, const Module& module);
  void markCycles();

  std::unordered_map<Symbol, Entry> entries_;
  std::vector<Symbol> bottomUp_;
};

}  // namespace baton
