#include "compiler/schedule/common/long_sums.h"

#include <algorithm>

#include "core/loop/compensated_sum.h"

namespace baton::schedule {
namespace {

/// A block of equal terms loses less than 1e-6, and its float64 addition costs a few percent.
constexpr int64_t kBlockTerms = 64;

/// An axis's extent may depend on the axes before it.
Scalar sumOver(const Axes& axes, Scalar term) {
  for (size_t i = axes.size(); i-- > 0;) {
    term = loop::sum({axes[i].extent},
                     [&](const Index& at) { return substitute(term, Index{axes[i].var}, at); });
  }
  return term;
}

bool isSum(const Scalar& value) {
  return value.op() == Opcode::Reduce && value.node()->combiner == Opcode::Add;
}

/// Adds the totals of the blocks in `totalType`.
Scalar sumInBlocks(const Scalar& reduction, DType totalType, loop::Simplifier& simplifier) {
  // The last axes stay whole while they are certain to be short together. The one before them is cut.
  Axes outer = axesOf(reduction), whole;
  int64_t wholeTerms = 1;
  for (; !outer.empty(); outer.pop_back()) {
    const int64_t most = std::max<int64_t>(simplifier.bounds(outer.back().extent).high, 1);
    if (most > loop::kMostPlainTerms / wholeTerms) break;
    wholeTerms *= most;
    whole.insert(whole.begin(), outer.back());
  }
  if (outer.empty()) return reduction;

  const Axis cut = outer.back();
  const int64_t length = std::max<int64_t>(kBlockTerms / wholeTerms, 1);
  const Scalar block = Scalar::var("block"), step = Scalar::var("r");
  Index operands{reduction.operand(0), step, min(cut.extent - block * length, length)};
  for (const Axis& axis : whole) operands.insert(operands.end(), {axis.var, axis.extent});
  const Scalar blockTotal =
      substitute(withOperands(reduction, operands), Index{cut.var}, Index{block * length + step});
  outer.back() = {block, ceilDiv(cut.extent, length)};
  return cast(reduction.dtype(), sumOver(outer, cast(totalType, blockTotal)));
}

void rewriteSums(loop::Kernel& kernel, FunctionRef<Scalar(const Scalar& sum)> change) {
  kernel.body = loop::Rewriter([&](const Scalar& /*before*/, const Scalar& part) {
    return isSum(part) ? change(part) : part;
  })(kernel.body);
}

}  // namespace

Scalar sumInBlocks(const Scalar& reduction, loop::Simplifier& simplifier) {
  const bool applies = isSum(reduction) && reduction.dtype() == kFloat32;
  return applies ? sumInBlocks(reduction, kFloat64, simplifier) : reduction;
}

void sumInBlocks(loop::Kernel& kernel) {
  loop::Simplifier simplifier;
  rewriteSums(kernel, [&](const Scalar& sum) { return sumInBlocks(sum, simplifier); });
}

void sumWrittenKernelInBlocks(loop::Kernel& kernel) {
  rewriteSums(kernel, [](const Scalar& sum) {
    if (!sum.dtype().isFloat() || sum.dtype().bits >= 32) return sum;
    const Scalar term = cast(kFloat32.withLanes(sum.dtype().lanes), sum.operand(0));
    return cast(sum.dtype(), sumOver(axesOf(sum), term));
  });
  // A GPU may lack float64, so there the blocks form a tree, which at this depth holds 2^34 terms.
  constexpr int kTreeDepth = 4;
  const bool usesGpu = std::ranges::any_of(
      kernel.body, [](const loop::Stmt& stmt) { return stmt.loop == loop::LoopKind::BlockX; });
  loop::Simplifier simplifier;
  for (int level = 0; level < (usesGpu ? kTreeDepth : 1); ++level) {
    rewriteSums(kernel, [&](const Scalar& sum) {
      const DType totalType = (usesGpu ? kFloat32 : kFloat64).withLanes(sum.dtype().lanes);
      return sum.dtype() == kFloat32.withLanes(sum.dtype().lanes) ? sumInBlocks(sum, totalType, simplifier)
                                                                  : sum;
    });
  }
}

}  // namespace baton::schedule
