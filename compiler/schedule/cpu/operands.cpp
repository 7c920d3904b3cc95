#include "compiler/schedule/cpu/operands.h"

#include <algorithm>

#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/windows.h"

namespace baton::schedule {
namespace {

std::optional<LeftOperand> readInPlace(const Scalar& value, Axes depth, int group,
                                       loop::Simplifier& simplifier) {
  if (value.op() != Opcode::Load || !value.operands().back().is(1)) return std::nullopt;
  const Scalar& position = positionOf(value);
  std::stable_sort(depth.begin(), depth.end(), [&](const Axis& a, const Axis& b) {
    return distanceAlong(value, a.var, simplifier) > distanceAlong(value, b.var, simplifier);
  });
  LeftOperand left{value.node()->buffer, substitute(position, varsOf(depth), Index(depth.size(), 0)), depth};
  for (const Axis& axis : depth) {
    const Scalar stride = simplifier.stride(position, axis.var);
    if (stride.isNull() || containsOp(stride, Opcode::Load)) return std::nullopt;
    left.loops.push_back({axis.extent, stride});
  }
  if (group == 1) return left;
  DepthLoop& last = left.loops.back();
  if (!last.stride.is(1) || !(last.extent % group).is(0)) return std::nullopt;
  last = {last.extent / group, group};
  return left;
}

/// Reads a copy at an index whose entries are each linear in the depth axes, and hold at most one of them.
/// The strides come from the copy's shape, since a position over many unknown extents is too large to
/// simplify.
LeftOperand readCopy(const Buffer& copy, const Index& index, const Axes& depth,
                     loop::Simplifier& simplifier) {
  LeftOperand left{copy, substitute(copy.position(index), varsOf(depth), Index(depth.size(), 0))};
  for (size_t i = 0; i < index.size(); ++i) {
    for (const Axis& axis : depth) {
      if (!mentions(index[i], axis.var)) continue;
      const Scalar step = simplifier.stride(index[i], axis.var);
      left.depth.push_back(axis);
      left.loops.push_back({axis.extent, simplifier(step * product(std::span(copy.shape()).subspan(i + 1)))});
    }
  }
  return left;
}

/// One axis of the left side's copy.
struct CopyAxis {
  Axis axis;
  /// Its value in terms of the contraction's axes.
  Scalar index;
  int64_t sourceStride;
  /// The depth axis that steps along it one element at a time, if there is one.
  Scalar tap;
};

}  // namespace

LeftOperand prepareLeft(ScheduleBuilder& builder, const Contraction& contraction, const Dot& dot) {
  loop::Simplifier& simplifier = builder.simplifier;
  Scalar value = simplifier(dot.convertLeft(contraction.left));
  if (auto direct = readInPlace(value, contraction.depth, dot.group, simplifier)) return *direct;

  // The copy keeps the source's order of axes, and each window stays one axis, so it is no larger than the
  // padded source.
  std::vector<CopyAxis> axes;
  PointerSet merged;
  std::vector<SlidingWindow> windows =
      findWindows(contraction.left, contraction.rows, contraction.depth, simplifier);
  if (dot.group > 1 && windows.size() == contraction.depth.size()) windows.pop_back();
  for (const SlidingWindow& window : windows) {
    const Scalar length = simplifier(window.length()), var = simplifier.freshVar("x", length);
    value = window.at(value, var);
    // A group may run past the window's last tap only if what it then reads, times zero, is zero.
    const bool canEnd = window.dilation.is(1) && dot.sum.isInteger();
    axes.push_back({{var, length},
                    window.row.var * window.stride + window.tap.var * window.dilation,
                    0,
                    canEnd ? window.tap.var : Scalar()});
    merged.insert(window.row.var.node());
    merged.insert(window.tap.var.node());
  }
  for (const Axes* list : {&contraction.batch, &contraction.rows, &contraction.depth}) {
    for (const Axis& axis : *list) {
      const bool isDepth = list == &contraction.depth;
      if (!merged.contains(axis.var.node()) && (isDepth || mentions(value, axis.var)))
        axes.push_back({axis, axis.var, 0, isDepth ? axis.var : Scalar()});
    }
  }
  value = simplifier(value);
  for (CopyAxis& axis : axes) axis.sourceStride = distanceAlong(value, axis.axis.var, simplifier);
  std::stable_sort(axes.begin(), axes.end(),
                   [](const CopyAxis& a, const CopyAxis& b) { return a.sourceStride > b.sourceStride; });

  if (dot.group > 1) {
    const auto last =
        std::find_if(axes.rbegin(), axes.rend(), [](const CopyAxis& axis) { return !axis.tap.isNull(); });
    std::rotate(last.base() - 1, last.base(), axes.end());
    const Axis& grouped = *std::ranges::find_if(
        contraction.depth, [&](const Axis& axis) { return same(axis.var, axes.back().tap); });
    const Scalar spare = simplifier(ceilDiv(grouped.extent, dot.group) * dot.group - grouped.extent);
    Axis& padded = axes.back().axis;
    const Scalar var = simplifier.freshVar("x", padded.extent + spare);
    value = when(var < padded.extent, substitute(value, Index{padded.var}, Index{var}),
                 Scalar::ofInteger(dot.left, 0));
    padded = {var, simplifier(padded.extent + spare)};
  }
  Axes shape;
  Index index;
  for (const CopyAxis& axis : axes) {
    shape.push_back(axis.axis);
    index.push_back(axis.index);
  }
  const Buffer copy = builder.stage(shape, simplifier(value), "left");
  LeftOperand left = readCopy(copy, index, contraction.depth, simplifier);
  if (dot.group > 1)
    left.loops.back() = {simplifier(ceilDiv(left.depth.back().extent, dot.group)), dot.group};
  return left;
}

Buffer packRight(ScheduleBuilder& builder, const Scalar& value, const Axes& outer, const Axis& column,
                 const Axes& depth, int panelWidth, int group) {
  loop::Simplifier& simplifier = builder.simplifier;
  Axes axes = outer;
  const auto add = [&](const Scalar& extent) {
    axes.push_back({simplifier.freshVar("i", extent), simplifier(extent)});
    return axes.back().var;
  };
  const Scalar panel = add(ceilDiv(column.extent, panelWidth));
  axes.insert(axes.end(), depth.begin(), depth.end() - 1);
  const Scalar step = add(ceilDiv(depth.back().extent, group));
  const Scalar at = panel * panelWidth + add(panelWidth), tap = step * group + add(group);
  const Scalar placed =
      substitute(readViewsInPlace(value, simplifier), Index{column.var, depth.back().var}, Index{at, tap});
  const Scalar inside = simplifier(at < column.extent && tap < depth.back().extent),
               masked = guarded(inside, placed);
  return builder.stage(
      axes,
      simplifier(masked.op() == Opcode::Load ? masked
                                             : select(inside, masked, Scalar::ofInteger(value.dtype(), 0))),
      "packed");
}

}  // namespace baton::schedule
