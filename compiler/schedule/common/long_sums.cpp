#include "compiler/schedule/common/long_sums.h"

#include <algorithm>

namespace baton::schedule {
namespace {

/// Equal terms round the same way each time, which is the worst case. This many then lose 1e-5 of their sum.
constexpr int64_t kMostPlainTerms = 1024;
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

}  // namespace

Scalar sumInBlocks(const Scalar& reduction, loop::Simplifier& simplifier) {
  if (reduction.op() != Opcode::Reduce || reduction.dtype() != kFloat32 ||
      reduction.node()->combiner != Opcode::Add)
    return reduction;

  // The last axes stay whole while they are certain to be short together. The one before them is cut.
  Axes outer = axesOf(reduction), whole;
  int64_t wholeTerms = 1;
  for (; !outer.empty(); outer.pop_back()) {
    const int64_t most = std::max<int64_t>(simplifier.bounds(outer.back().extent).high, 1);
    if (most > kMostPlainTerms / wholeTerms) break;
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
  return cast(kFloat32, sumOver(outer, cast(kFloat64, blockTotal)));
}

void sumInBlocks(loop::Kernel& kernel) {
  loop::Simplifier simplifier;
  kernel.body = loop::Rewriter([&](const Scalar& /*before*/, const Scalar& part) {
    return sumInBlocks(part, simplifier);
  })(kernel.body);
}

}  // namespace baton::schedule
