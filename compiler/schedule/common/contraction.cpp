#include "compiler/schedule/common/contraction.h"

#include <algorithm>

namespace baton::schedule {
namespace {

/// The two factors, in the sum's type. Products of 16-bit floats are thus not rounded before they are added.
std::optional<std::pair<Scalar, Scalar>> factorsOf(const Scalar& value) {
  if (value.op() != Opcode::Reduce || value.node()->combiner != Opcode::Add) return std::nullopt;
  Scalar term = value.operand(0);
  if (term.op() == Opcode::Cast && term.dtype().isFloat() && term.operand(0).dtype().isFloat() &&
      term.operand(0).dtype().bits == 16) {
    term = Scalar(term.operand(0));
  }
  if (term.op() != Opcode::Mul || same(term.operand(0), term.operand(1))) return std::nullopt;
  if (!containsOp(term.operand(0), Opcode::Load) || !containsOp(term.operand(1), Opcode::Load))
    return std::nullopt;
  return std::pair(cast(value.dtype(), term.operand(0)), cast(value.dtype(), term.operand(1)));
}

}  // namespace

bool isProductSum(const Scalar& value) { return factorsOf(value).has_value(); }

bool isConstantOver(const Scalar& value, const Index& axes) {
  PointerSet allowed;
  for (const Scalar& axis : axes) allowed.insert(axis.node());
  Index vars;
  bool constant = true;
  forEachNode(value, [&](const Scalar& part) {
    if (part.op() == Opcode::Load) constant &= part.node()->buffer.contents() != nullptr;
    if (part.op() == Opcode::Check) constant = false;
    if (part.op() == Opcode::Var) vars.push_back(part);
    if (part.op() != Opcode::Reduce) return;
    for (const Scalar& axis : reduceAxes(part)) allowed.insert(axis.node());
  });
  return constant && std::all_of(vars.begin(), vars.end(),
                                 [&](const Scalar& var) { return allowed.contains(var.node()); });
}

std::optional<Contraction> findContraction(const Nest& nest) {
  const Index reductions = outerReductions(nest.value);
  const auto factors = reductions.size() == 1 ? factorsOf(reductions[0]) : std::nullopt;
  if (!factors || containsOp(reductions[0].operand(0), Opcode::Reduce)) return std::nullopt;
  Contraction found{reductions[0], factors->first, factors->second};
  found.depth = axesOf(found.reduction);
  Index all = varsOf(nest.axes);
  for (const Axis& axis : found.depth) all.push_back(axis.var);
  for (const Axis& axis : found.depth) {
    if (std::any_of(all.begin(), all.end(), [&](const Scalar& var) { return mentions(axis.extent, var); }))
      return std::nullopt;
  }

  const bool leftIsConstant = isConstantOver(found.left, all);
  const bool lastIsLeft = !nest.axes.empty() && !mentions(found.right, nest.axes.back().var);
  if (leftIsConstant != isConstantOver(found.right, all) ? leftIsConstant : lastIsLeft)
    std::swap(found.left, found.right);
  for (const Axis& axis : nest.axes) {
    const bool onLeft = mentions(found.left, axis.var), onRight = mentions(found.right, axis.var);
    (!onRight ? found.rows : onLeft ? found.batch : found.columns).push_back(axis);
  }
  return found;
}

}  // namespace baton::schedule
