#include "compiler/schedule/common/windows.h"

#include <algorithm>
#include <cmath>

namespace baton::schedule {
namespace {

/// Null if the largest buffer does not move linearly along the axis.
Scalar strideAlong(const Scalar& value, const Scalar& axis, loop::Simplifier& simplifier) {
  const Index loads = loadsOf(value);
  const auto largest = std::ranges::max_element(
      loads, {}, [](const Scalar& load) { return estimate(load.node()->buffer.size()); });
  return largest == loads.end() ? Scalar() : simplifier.stride(positionOf(*largest), axis);
}

std::optional<SlidingWindow> asWindow(const Scalar& value, const Axis& row, const Axis& tap, Spacing spacing,
                                      loop::Simplifier& simplifier) {
  const Scalar rowStep = strideAlong(value, row.var, simplifier),
               tapStep = strideAlong(value, tap.var, simplifier);
  if (rowStep.isNull() || tapStep.isNull() || rowStep.is(0) || tapStep.is(0)) return std::nullopt;
  // Open steps cannot be divided exactly, so their ratio is only a candidate that `dependsOnSum` then proves.
  const auto ratio = [](const Scalar& a, const Scalar& b) {
    constexpr int64_t kLarge = 4096;
    return std::llround(static_cast<double>(estimate(a, kLarge)) /
                        static_cast<double>(std::max<int64_t>(estimate(b, kLarge), 1)));
  };
  const int64_t stride = ratio(rowStep, tapStep), dilation = ratio(tapStep, rowStep);
  const int64_t longestStride = estimate(tap.extent) - (spacing == Spacing::Overlapping ? 1 : 0);
  if (stride >= 1 && stride <= longestStride && dependsOnSum(value, row.var, stride, tap.var, simplifier))
    return SlidingWindow{row, tap, stride, 1};
  if (dilation >= 1 && dilation < estimate(row.extent) &&
      dependsOnSum(value, tap.var, dilation, row.var, simplifier))
    return SlidingWindow{row, tap, 1, dilation};
  return std::nullopt;
}

}  // namespace

Scalar SlidingWindow::at(const Scalar& value, const Scalar& position) const {
  return substitute(value, Index{row.var, tap.var}, dilation.is(1) ? Index{0, position} : Index{position, 0});
}

std::vector<SlidingWindow> findWindows(const Scalar& value, const Axes& rows, const Axes& taps,
                                       loop::Simplifier& simplifier, Spacing spacing) {
  const Scalar simplified = simplifier(value);
  std::vector<SlidingWindow> windows;
  PointerSet taken;
  for (const Axis& row : rows) {
    for (const Axis& tap : taps) {
      if (taken.contains(tap.var.node())) continue;
      const std::optional<SlidingWindow> window = asWindow(simplified, row, tap, spacing, simplifier);
      if (!window) continue;
      windows.push_back(*window);
      taken.insert(tap.var.node());
      break;
    }
  }
  return windows;
}

int64_t distanceAlong(const Scalar& value, const Scalar& axis, loop::Simplifier& simplifier) {
  const Scalar stride = strideAlong(value, axis, simplifier);
  return stride.isNull() ? 0 : std::abs(estimate(stride));
}

}  // namespace baton::schedule
