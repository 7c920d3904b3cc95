// Laying out a contraction's two sides for the register-tiled product.
#pragma once

#include "compiler/schedule/cpu/product.h"

namespace baton::schedule {

/// An output axis and a depth axis that a value depends on only as `row * stride + tap * dilation`.
struct SlidingWindow {
  Axis row, tap;
  Scalar stride, dilation;
  /// The value at `position` of that sum.
  Scalar at(const Scalar& value, const Scalar& position) const;
  Scalar length() const { return (row.extent - 1) * stride + (tap.extent - 1) * dilation + 1; }
};
/// The overlapping windows of the left side, in the order of the rows.
std::vector<SlidingWindow> findWindows(const Contraction& contraction, loop::Simplifier& simplifier);

/// Where the left side can be read from.
struct LeftOperand {
  Buffer buffer;
  /// In terms of the batch and row axes.
  Scalar start;
  /// The contraction's depth axes, in the order to run them, and a loop for each.
  Axes depth;
  std::vector<DepthLoop> loops;
};
/// The left side's own buffer if the dot instruction can read that; else a padded, converted copy.
LeftOperand prepareLeft(ScheduleBuilder& builder, const Contraction& contraction, const Dot& dot);

/// Packs `value` as `Product::right`, with zeros beyond the last column and the last group. The `outer`
/// axes come first.
Buffer packRight(ScheduleBuilder& builder, const Scalar& value, const Axes& outer, const Axis& column,
                 const Axes& depth, int panelWidth, int group);

}  // namespace baton::schedule
