#include "compiler/schedule/cpu/zero_points.h"

#include <algorithm>

#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

bool spansByte(const Scalar& value) {
  const loop::Interval range = rangeOf(value);
  return range.high - range.low <= UINT8_MAX;
}

/// A side as `integers - zero`.
struct Centred {
  Scalar integers, zero;
};

Centred split(const Scalar& side, const Axes& depth) {
  const auto changesZero = [&](const Axis& axis) { return mentions(side.operand(1), axis.var); };
  if (side.op() == Opcode::Sub && std::ranges::none_of(depth, changesZero))
    return {side.operand(0), side.operand(1)};
  return {side, Scalar::ofInteger(side.dtype(), 0)};
}

/// The sum of one side over the depth, at each point of the batch and of the side's own axes.
Scalar totalOf(ScheduleBuilder& builder, const Contraction& contraction, const Scalar& side,
               const Axes& own) {
  Axes axes = contraction.batch;
  axes.insert(axes.end(), own.begin(), own.end());
  Index operands = contraction.reduction.node()->operands;
  operands[0] = side;
  return builder.stage(axes, withOperands(contraction.reduction, operands), "totals").at(varsOf(axes));
}

}  // namespace

ZeroPoints ZeroPoints::takeFrom(Contraction& contraction) {
  ZeroPoints taken;
  if (contraction.reduction.dtype() != kInt32) return taken;
  const Centred left = split(contraction.left, contraction.depth),
                right = split(contraction.right, contraction.depth);
  if (!spansByte(left.integers) || !spansByte(right.integers)) return taken;
  if (!spansByte(contraction.left)) {
    contraction.left = left.integers;
    taken.left = left.zero;
  }
  // The right side's zero point costs a sum over each row, which few columns repay only if the side would
  // otherwise not even fit 16 bits.
  const loop::Interval whole = rangeOf(contraction.right);
  const bool repays = estimate(product(extentsOf(contraction.columns))) >= tuning::kLeastColumnsForRowTotals;
  if (!fits(whole, kInt8) && (repays || !fits(whole, kInt16))) {
    const loop::Interval range = rangeOf(right.integers);
    const int64_t shift = fits(range, kInt8) ? 0 : range.low - INT8_MIN;
    contraction.right = right.integers - shift;
    taken.right = right.zero - shift;
  }
  return taken;
}

Scalar ZeroPoints::corrected(ScheduleBuilder& builder, const Contraction& contraction, const Dot& dot,
                             const Scalar& sum) const {
  Scalar result = sum;
  if (const Scalar added = left + dot.leftOffset; !added.is(0))
    result = result - added * totalOf(builder, contraction, contraction.right, contraction.columns);
  if (!right.is(0)) {
    const Scalar terms = cast(kInt32, product(extentsOf(contraction.depth)));
    result =
        result - right * (totalOf(builder, contraction, contraction.left, contraction.rows) - left * terms);
  }
  return result;
}

}  // namespace baton::schedule
