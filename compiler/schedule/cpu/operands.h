// Laying out a contraction's two sides for the register-tiled product.
#pragma once

#include "compiler/schedule/cpu/product.h"

namespace baton::schedule {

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
bool needsCopyOfLeft(ScheduleBuilder& builder, const Contraction& contraction, const Dot& dot);

/// Chooses how the product reads its two sides and with which tile, and lays them out for that. The product's
/// batches run over `batch`, and its `finish` is left to the caller.
Product prepareOperands(ScheduleBuilder& builder, const Contraction& contraction, const Axes& batch,
                        const Dot& dot);

/// Packs `value` as `Product::right`, with zeros beyond the last column and the last group. The `outer`
/// axes come first.
Buffer packRight(ScheduleBuilder& builder, const Scalar& value, const Axes& outer, const Axis& column,
                 const Axes& depth, int panelWidth, int group);

}  // namespace baton::schedule
