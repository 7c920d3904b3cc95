#include "compiler/schedule/common/nest.h"

#include <algorithm>

#include <cmath>
#include "compiler/schedule/common/contraction.h"

namespace baton::schedule {
namespace {

/// Some axes, and the expressions that range over them.
class Space {
 public:
  Space(const Axes& given, const Index& expressions, loop::Simplifier& simplifier) : simplifier_(simplifier) {
    loop::Rewriter rename;
    for (const Axis& axis : given) {
      const Scalar extent = simplifier(rename(axis.extent));
      if (!extent.is(1)) axes.push_back(fresh(axis.var, extent));
      rename.replace(axis.var, extent.is(1) ? Scalar(0) : axes.back().var);
    }
    values = simplifier(rename(expressions));
  }

  /// The last axis is not cut into pieces shorter than `shortestLast`.
  void split(int64_t shortestLast) {
    while (splitOne(shortestLast)) {
    }
  }

  void join() {
    for (size_t inner = axes.size(); inner-- > 1;) {
      const Axis a = axes[inner - 1], b = axes[inner];
      const auto runsThrough = [&](const Scalar& value) {
        return dependsOnSum(value, a.var, b.extent, b.var, simplifier_);
      };
      if (!std::all_of(values.begin(), values.end(), runsThrough)) continue;
      axes[inner - 1] = fresh(b.var, simplifier_(a.extent * b.extent));
      axes.erase(axes.begin() + inner);
      replace({a.var, b.var}, {0, axes[inner - 1].var});
    }
  }

  Axes axes;
  Index values;

 private:
  Axis fresh(const Scalar& like, const Scalar& extent) {
    return {simplifier_.freshVar(like.node()->name, extent), extent};
  }

  void replace(const Index& vars, const Index& replacements) {
    loop::Rewriter rewriter;
    rewriter.replace(vars, replacements);
    values = simplifier_(rewriter(values));
  }

  bool splitOne(int64_t shortestLast) {
    size_t chosen = axes.size();
    Scalar factor;
    loop::forEachNode(values, [&](const Scalar& part) {
      if (!factor.isNull() || (part.op() != Opcode::Div && part.op() != Opcode::Rem)) return;
      const Scalar& divisor = part.operand(1);
      for (size_t i = 0; i < axes.size(); ++i) {
        if (!same(part.operand(0), axes[i].var) || !simplifier_(axes[i].extent % divisor).is(0)) continue;
        if (same(divisor, axes[i].extent) || (i + 1 == axes.size() && estimate(divisor) < shortestLast))
          continue;
        chosen = i;
        factor = divisor;
      }
    });
    if (factor.isNull() || simplifier_.bounds(factor).low < 0) return false;
    const Axis whole = axes[chosen];
    const Axis outer = fresh(whole.var, simplifier_(whole.extent / factor)), inner = fresh(whole.var, factor);
    axes[chosen] = inner;
    axes.insert(axes.begin() + chosen, outer);
    replace({whole.var}, {outer.var * factor + inner.var});
    return true;
  }

  loop::Simplifier& simplifier_;
};

/// Nothing that is open comes out small: open sizes do not cancel, and a quotient has a floor.
double valueAtSize(const Scalar& extent, double openSize) {
  if (extent.isConstant()) return extent.real();
  const auto operand = [&](size_t i) { return valueAtSize(extent.operand(i), openSize); };
  switch (extent.op()) {
    case Opcode::Add:
    case Opcode::Sub:
      if (extent.operand(1).isConstant() && extent.op() == Opcode::Add)
        return std::abs(operand(0) + operand(1));
      return std::abs(operand(0)) + std::abs(operand(1));
    case Opcode::Mul:
      return operand(0) * operand(1);
    case Opcode::Div:
    case Opcode::FloorDiv:
      return std::max(operand(0) / std::max(operand(1), 1.0), std::sqrt(openSize));
    case Opcode::Min:
      return std::min(operand(0), operand(1));
    case Opcode::Max:
      return std::max(operand(0), operand(1));
    default:
      return openSize;
  }
}

Scalar normalizeReduction(const Scalar& reduction, loop::Simplifier& simplifier) {
  Space space(axesOf(reduction), {reduction.operand(0)}, simplifier);
  space.split(1);
  // A contraction's constant operand is packed along the axes as they are.
  if (!isProductSum(reduction)) space.join();
  Index operands = space.values;
  for (const Axis& axis : space.axes) operands.insert(operands.end(), {axis.var, axis.extent});
  return withOperands(reduction, operands);
}

}  // namespace

Index varsOf(const Axes& axes) {
  Index vars;
  for (const Axis& axis : axes) vars.push_back(axis.var);
  return vars;
}

Index extentsOf(const Axes& axes) {
  Index extents;
  for (const Axis& axis : axes) extents.push_back(axis.extent);
  return extents;
}

Axes axesOf(const Scalar& reduction) {
  Axes axes;
  for (size_t i = 1; i < reduction.operands().size(); i += 2)
    axes.push_back({reduction.operand(i), reduction.operand(i + 1)});
  return axes;
}

Axes axesOf(const loop::Map& map) {
  Axes axes;
  for (size_t i = 0; i < map.axes.size(); ++i) axes.push_back({map.axes[i], map.extents[i]});
  return axes;
}

int64_t estimate(const Scalar& extent, int64_t openSize) {
  constexpr double kMost = 0x1p40;
  return static_cast<int64_t>(std::clamp(valueAtSize(extent, static_cast<double>(openSize)), -kMost, kMost));
}

Index loadsOf(const Scalar& value) {
  Index loads;
  forEachNode(value, [&](const Scalar& part) {
    if (part.op() == Opcode::Load) loads.push_back(part);
  });
  return loads;
}

bool anyMentions(const Index& values, const Scalar& var) {
  return std::any_of(values.begin(), values.end(), [&](const Scalar& value) { return mentions(value, var); });
}

bool isInvariant(const Scalar& part, const Scalar& value, const Index& axes) {
  const auto isUsed = [&](const Scalar& axis) { return mentions(part, axis); };
  bool varies = containsOp(part, Opcode::Load) || std::ranges::any_of(axes, isUsed);
  forEachNode(value, [&](const Scalar& node) {
    varies |= node.op() == Opcode::Reduce && std::ranges::any_of(reduceAxes(node), isUsed);
  });
  return !varies;
}

Scalar valueOfStage(const loop::Map& stage, const Scalar& load) {
  Index index(load.operands().begin(), load.operands().end() - 1);
  if (index.size() != stage.axes.size()) index = unflatten(index[0], stage.extents);
  const Scalar& predicate = load.operands().back();
  const Scalar value = guarded(predicate, substitute(stage.store->value, stage.axes, index));
  return value.op() == Opcode::Load ? value : select(predicate, value, Scalar::ofInteger(value.dtype(), 0));
}

bool dependsOnSum(const Scalar& value, const Scalar& outer, const Scalar& step, const Scalar& inner,
                  loop::Simplifier& simplifier) {
  return same(simplifier(loop::substitute(value, Index{outer, inner}, Index{0, outer * step + inner})),
              simplifier(value));
}

RowSpace RowSpace::of(const Nest& nest) {
  RowSpace space{.reductions = outerReductions(nest.value)};
  for (const Axis& axis : nest.axes)
    (anyMentions(space.reductions, axis.var) ? space.rows : space.columns).push_back(axis);
  return space;
}

Nest makeNest(const loop::Map& map, loop::Simplifier& simplifier, LastAxis last) {
  const loop::Stmt& store = *map.store;
  Space space(axesOf(map), {store.buffer.position(store.index), store.value, store.predicate}, simplifier);
  constexpr int64_t kShortestVector = 8;
  space.split(last == LastAxis::MayBeShort && containsOp(store.value, Opcode::Reduce) ? 1 : kShortestVector);
  space.values[1] = simplifier(loop::Rewriter([&](const Scalar& /*before*/, const Scalar& part) {
    return part.op() == Opcode::Reduce ? normalizeReduction(part, simplifier) : part;
  })(space.values[1]));
  space.join();
  return {space.axes, store.buffer, space.values[0], space.values[1], space.values[2]};
}

}  // namespace baton::schedule
