#include "compiler/schedule/common/edges.h"

#include <algorithm>

namespace baton::schedule {
namespace {

bool isIndexOperationAlong(const Scalar& part, const Scalar& axis) {
  return !part.operands().empty() && part.operand(0).dtype() == kInt64 && part.op() != Opcode::Load &&
         part.op() != Opcode::Reduce && mentions(part, axis) && !containsOp(part, Opcode::Load);
}

/// Takes each bound along an axis to hold, and gathers the conditions for that.
class BoundRemover {
 public:
  BoundRemover(const Scalar& value, const Axes& nestAxes, const Axis& along, Scalar first, int64_t count,
               loop::Simplifier& simplifier)
      : nestAxes_(nestAxes),
        axis_(along.var),
        first_(std::move(first)),
        count_(count),
        simplifier_(simplifier) {
    forEachNode(value, [&](const Scalar& part) {
      if (part.op() == Opcode::Reduce) std::ranges::copy(axesOf(part), std::back_inserter(taps_));
    });
  }

  Scalar withoutBound(const Scalar& part) {
    if (!isIndexOperationAlong(part, axis_)) return part;
    const Scalar &a = part.operand(0), &b = part.operands().back();
    switch (part.op()) {
      case Opcode::Lt:
        return assume({b - a - 1}) ? true : part;
      case Opcode::Le:
        return assume({b - a}) ? true : part;
      case Opcode::Abs:
        return assume({a}) ? a : part;
      case Opcode::FloorMod:
        return !b.isConstant() && assume({a, b - a - 1}) ? a : part;
      case Opcode::Min:
      case Opcode::Max: {
        // In the interior, a clamped or mirrored index moves forward with the axis.
        const bool isFirst = simplifier_.stride(a - b, axis_).known() > 0;
        const Scalar &moving = isFirst ? a : b, &limit = isFirst ? b : a;
        return assume({part.op() == Opcode::Min ? limit - moving : moving - limit}) ? moving : part;
      }
      default:
        return part;
    }
  }

  Scalar condition = true;

 private:
  /// Adds that each of the gaps is at least 0 at every point and tap. False if that cannot be tested ahead.
  bool assume(const Index& gaps) {
    Scalar all = condition;
    for (const Scalar& gap : gaps) {
      const Scalar least = leastOf(simplifier_(gap));
      if (least.isNull()) return false;
      all = all && least >= 0;
    }
    condition = simplifier_(all);
    return true;
  }

  /// Null unless the gap is linear in the axis and the taps, and free of the nest's other axes.
  Scalar leastOf(Scalar gap) {
    const auto moveToLeast = [&](const Scalar& var, const Scalar& start, const Scalar& extent) {
      const Scalar stride = mentions(gap, var) ? simplifier_.stride(gap, var) : 0;
      if (!stride.isConstant() || !extent.isConstant()) return !mentions(gap, var);
      gap =
          simplifier_(substitute(gap, Index{var}, Index{stride.integer() < 0 ? start + extent - 1 : start}));
      return true;
    };
    for (const Axis& tap : taps_) {
      if (!moveToLeast(tap.var, 0, tap.extent)) return {};
    }
    if (!moveToLeast(axis_, first_, count_)) return {};
    return std::ranges::any_of(nestAxes_, [&](const Axis& other) { return mentions(gap, other.var); })
               ? Scalar()
               : gap;
  }

  const Axes& nestAxes_;
  const Scalar axis_, first_;
  const int64_t count_;
  loop::Simplifier& simplifier_;
  Axes taps_;
};

}  // namespace

bool hasEdges(const Scalar& value, const Scalar& axis) {
  bool found = false;
  forEachNode(value, [&](const Scalar& part) {
    const bool bounds = isComparison(part.op()) || part.op() == Opcode::Min || part.op() == Opcode::Max;
    found |= bounds && isIndexOperationAlong(part, axis);
  });
  return found;
}

Interior interiorOf(const Scalar& value, const Axes& nestAxes, const Axis& along, const Scalar& first,
                    int64_t count, loop::Simplifier& simplifier) {
  BoundRemover remover(value, nestAxes, along, first, count, simplifier);
  const Scalar inside = loop::Rewriter(
      [&](const Scalar& /*before*/, const Scalar& part) { return remover.withoutBound(part); })(value);
  // A bound that fails everywhere, or that parts two halves, would leave the interior empty.
  if (remover.condition.is(0)) return {true, value};
  return {remover.condition, simplifier(inside)};
}

}  // namespace baton::schedule
