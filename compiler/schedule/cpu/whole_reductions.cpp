#include "compiler/schedule/cpu/whole_reductions.h"

#include <algorithm>

#include "compiler/schedule/cpu/rows.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

/// Whether the reduction holds no other, and its extents depend neither on data nor on each other.
bool isPlain(const Scalar& reduction) {
  const Scalar size = product(reduceExtents(reduction));
  const auto bounds = [&](const Scalar& axis) { return mentions(size, axis); };
  return !containsOp(reduction.operand(0), Opcode::Reduce) && !containsOp(size, Opcode::Load) &&
         std::ranges::none_of(reduceAxes(reduction), bounds);
}

Scalar shareOut(ScheduleBuilder& builder, const Scalar& reduction) {
  const Axes axes = axesOf(reduction);
  const Axis& cut = axes.front();
  const int64_t inner = std::max<int64_t>(estimate(product(extentsOf({axes.begin() + 1, axes.end()}))), 1);
  const int64_t length = ceilingOf(tuning::kTermsInPart, inner);
  const Scalar count = builder.decide(ceilDiv(cut.extent, length));
  const Scalar part = builder.simplifier.freshVar("part", count), step = Scalar::var("r");
  Index operands = reduction.node()->operands;
  operands[0] = substitute(operands[0], Index{cut.var}, Index{part * length + step});
  operands[1] = step;
  operands[2] = min(cut.extent - part * length, length);
  const Buffer parts = builder.stage({{part, count}}, withOperands(reduction, operands), "parts");
  return loop::reduce(reduction.node()->combiner, {count}, [&](const Index& at) { return parts.at(at); });
}

}  // namespace

Scalar shareOutReductions(ScheduleBuilder& builder, const Scalar& value) {
  if (builder.isSerial() || !builder.techniques.rowReduction) return value;
  loop::Rewriter share;
  for (const Scalar& reduction : outerReductions(value)) {
    const int64_t most = builder.simplifier.bounds(product(reduceExtents(reduction))).high;
    if (most >= tuning::kLeastSharedTerms && isPlain(reduction) &&
        contiguousAxisOf(reduction, builder.simplifier))
      share.replace(reduction, shareOut(builder, reduction));
  }
  return builder.simplifier(share(value));
}

}  // namespace baton::schedule
