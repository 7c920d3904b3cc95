#include "core/ir/extent_bindings.h"

#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/ir/extent_terms.h"

namespace baton {

void ExtentBindings::learn(std::span<const ExtentMatch> matches) {
  // Each round settles at least the next link of a chain such as `a`, `a + b`, `b + c`.
  constexpr int kMostRounds = 32;
  std::vector<ExtentMatch> open;
  for (const ExtentMatch& match : matches) {
    if (match.pattern.isConstant() || match.pattern.isUnknown() || match.value.isUnknown()) continue;
    match.pattern.isName() ? bind(match.pattern, match.value) : open.push_back(match);
  }
  for (int round = 0; round < kMostRounds; ++round) {
    if (std::erase_if(open, [&](const ExtentMatch& match) { return solve(match, Goal::Names); }) == 0) break;
  }
  for (const ExtentMatch& match : open) {
    if (solve(match, Goal::Anything)) continue;
    bind(match.pattern, match.value);
    solved_.push_back(match.pattern);
  }
}

/// Solves a pattern in which all but one atom is known.
bool ExtentBindings::solve(const ExtentMatch& match, Goal goal) {
  if (knows(match.pattern)) return true;
  for (const ExtentTerm& term : termsOf(match.pattern)) {
    const auto open =
        std::find_if(term.factors.begin(), term.factors.end(), [&](Extent factor) { return !knows(factor); });
    if (open == term.factors.end()) continue;
    const Extent scale = valueOf(term.without(open - term.factors.begin()).value());
    if ((goal == Goal::Names && !open->isName()) || scale == 0) return false;
    if (products_ == Products::Opaque && !scale.isConstant()) return false;
    const Extent value = cancelledQuotient(match.value - valueOf(match.pattern - term.value()), scale);
    if (value.isUnknown()) return false;
    bind(*open, value);
    solved_.push_back(*open);
    return true;
  }
  return false;
}

Extent ExtentBindings::valueOf(Extent pattern) const {
  if (pattern.isConstant()) return pattern;
  if (!pattern.operands().empty()) {
    std::vector<Extent> operands;
    for (const Extent operand : pattern.operands()) operands.push_back(valueOf(operand));
    const Extent value = combine(pattern.kind(), std::move(operands));
    if (!value.isUnknown()) return value;
  }
  const auto found = values_.find(pattern);
  return found == values_.end() ? Extent::unknown() : found->second;
}

bool ExtentAssumptions::assumeEqual(Extent a, Extent b) {
  // Each equation rewrites the values before it, so their number is kept small.
  constexpr size_t kMostNames = 64;
  if (a == b || a.isUnknown() || b.isUnknown()) return true;
  a = settled(a);
  b = settled(b);
  if (compare(a, b) == Agreement::Different) return false;
  const std::optional<Solution> solution = values_.size() < kMostNames ? solveForName(a - b) : std::nullopt;
  if (!solution) return true;
  values_.emplace(solution->name, solution->value);
  for (auto& [name, value] : values_) value = settled(value);
  return true;
}

Extent ExtentAssumptions::settled(Extent extent) const {
  if (values_.empty()) return extent;
  return substitute(extent, [&](Extent name) {
    const auto found = values_.find(name);
    return found == values_.end() ? name : found->second;
  });
}

}  // namespace baton
