#include "formats/onnx/builder/ties.h"

#include <algorithm>
#include <map>

#include "core/ir/extent_proofs.h"

namespace baton::onnx {
namespace {

bool mentions(Extent extent, Extent name) {
  bool found = false;
  forEachName(extent, [&](Extent other) { found |= other == name; });
  return found;
}

bool areEqualUnlessEmpty(Extent a, Extent b) {
  return isNonNegative(a - b, Sizes::Positive) && isNonNegative(b - a, Sizes::Positive);
}

}  // namespace

void Ties::addAxis(Extent name, Statement statement) {
  axes_[name] = {statement, names_.size()};
  names_.push_back(name);
}

Extent Ties::settled(Extent extent) const {
  if (replacements_.empty()) return extent;
  return substitute(extent, [&](Extent name) {
    const auto found = replacements_.find(name);
    return found == replacements_.end() ? name : settled(found->second);
  });
}

Extent Ties::stated(Extent extent) const {
  return substitute(extent, [&](Extent name) {
    const auto found = axes_.find(name);
    return found == axes_.end() ? Extent::unknown() : found->second.statement.extent;
  });
}

void Ties::tie(Extent name, Extent value) {
  name = settled(name);
  value = settled(value);
  if (!name.isName() || value.isUnknown() || mentions(value, name)) return;
  ties_.emplace_back(name, value);
  replacements_.emplace(name, value);
}

/// The axis that comes first in the model gives its name to both.
void Ties::tieAxes(Extent a, Extent b) {
  a = settled(a);
  b = settled(b);
  axes_.at(a).position < axes_.at(b).position ? tie(b, a) : tie(a, b);
}

void Ties::tieNamesakes(const std::vector<Extent>& names, const std::vector<Extent>& others) {
  for (const Extent name : names) {
    const auto namesake =
        std::ranges::find_if(others, [&](Extent other) { return stated(name) == stated(other); });
    if (namesake != others.end()) tieAxes(name, *namesake);
  }
}

void Ties::undoTo(size_t count) {
  for (; ties_.size() > count; ties_.pop_back()) replacements_.erase(ties_.back().first);
}

std::vector<Extent> Ties::axesOnlyIn(Extent extent, Extent other) const {
  std::vector<Extent> names;
  forEachName(extent, [&](Extent name) {
    if (!mentions(other, name) && std::ranges::count(names, name) == 0) names.push_back(name);
  });
  return names;
}

void Ties::demand(Extent a, Extent b, Stretching stretching) {
  a = settled(a);
  b = settled(b);
  if (a == b || !areEqualUnlessEmpty(stated(a), stated(b))) return;
  const auto isPlaceholder = [&](Extent name) { return axes_.at(name).statement.isPlaceholder; };
  const std::vector<Extent> ownOfA = axesOnlyIn(a, b), ownOfB = axesOnlyIn(b, a);
  if (std::ranges::any_of(ownOfA, isPlaceholder) || std::ranges::any_of(ownOfB, isPlaceholder)) {
    if (stretching == Stretching::Forbidden && a.isName() && b.isName()) tieAxes(a, b);
    return;
  }
  tieNamesakes(ownOfA, ownOfB);
  // Namesakes on one side may have to cancel, as in a mask that is reshaped to another input's batch and -1.
  for (const std::vector<Extent>* own : {&ownOfA, &ownOfB}) {
    if (!areEqualUnlessEmpty(settled(a), settled(b))) tieNamesakes(*own, *own);
  }
  // An axis for which the model writes a formula has just been shown to mean it.
  if (settled(a).isName() && !stated(a).isName() && !settled(b).isName()) tie(a, b);
  if (settled(b).isName() && !stated(b).isName() && !settled(a).isName()) tie(b, a);
}

void Ties::demand(const Scalar& condition, Stretching stretching) {
  if (condition.op() == Opcode::Eq)
    return demand(extentOf(condition.operand(0)), extentOf(condition.operand(1)), stretching);
  if (condition.op() != Opcode::And && condition.op() != Opcode::Or) return;
  for (const Scalar& part : condition.operands())
    demand(part, condition.op() == Opcode::Or ? Stretching::Allowed : stretching);
}

void Ties::assumeNonNegative(Extent extent) {
  if (branchDepth_ > 0) return;
  forEachName(extent, [&](Extent name) {
    const Extent whenEmpty = substitute(extent, [&](Extent other) { return other == name ? 0 : other; });
    if (isNonNegative(-whenEmpty - 1)) positiveNames_.insert(name);
  });
}

Extent Ties::withoutEmptyCases(Extent formula) const {
  const auto shifted = [&](Extent extent, int64_t shift) {
    return substitute(extent,
                      [&](Extent name) { return positiveNames_.contains(name) ? name + shift : name; });
  };
  // Formulas simplify for names from 0 up, so these names count from 1 for a moment.
  const Extent simpler = positiveNames_.empty() ? formula : shifted(shifted(formula, 1), -1);
  return !simpler.isUnknown() && simpler.leafCount() < formula.leafCount() ? simpler : formula;
}

Scalar Ties::settled(const Scalar& number) const {
  return number.isSymbolic() ? loop::scalarOf(withoutEmptyCases(settled(extentOf(number))), number.dtype())
                             : number;
}

void Ties::enterBranch(const Graph& branch) {
  ++branchDepth_;
  remakeTiesOf(branch);
}

void Ties::remakeTiesOf(const Graph& branch) {
  for (const auto& [name, value] : tiesOfBranches_[&branch]) tie(name, value);
}

void Ties::leaveBranch(const Graph& branch, size_t start) {
  --branchDepth_;
  if (hasAxes()) tiesOfBranches_[&branch].assign(ties_.begin() + start, ties_.end());
  undoTo(start);
}

std::vector<Extent> Ties::settledWithin(const Graph& branch) {
  const size_t start = count();
  remakeTiesOf(branch);
  std::vector<Extent> extents;
  for (const Extent name : names_) extents.push_back(settled(name));
  undoTo(start);
  return extents;
}

void Ties::joinBranches(const std::vector<const Graph*>& branches) {
  if (branches.empty()) return;
  const std::vector<Extent> first = settledWithin(*branches.front()), last = settledWithin(*branches.back());
  std::map<std::pair<int64_t, int64_t>, Extent> earliest;
  for (size_t i = 0; i < names_.size(); ++i) {
    const Extent namesake = earliest.try_emplace({first[i].dim(), last[i].dim()}, names_[i]).first->second;
    tie(names_[i], first[i] == last[i] ? first[i] : namesake);
  }
}

Ties Ties::withinBranches(FunctionRef<Extent(Extent name)> renamed) const {
  Ties result;
  for (const auto& [branch, ties] : tiesOfBranches_) {
    for (const auto& [name, value] : ties)
      result.tiesOfBranches_[branch].emplace_back(renamed(name), substitute(value, renamed));
  }
  return result;
}

}  // namespace baton::onnx
