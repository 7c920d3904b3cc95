// Laying out a contraction's two sides for the register-tiled product.
#pragma once

#include "compiler/schedule/cpu/product.h"

namespace baton::schedule {

/// Chooses how the product reads its two sides and with which tile, and lays them out for that. The product's
/// batches run over `batch`, and its `finish` is left to the caller.
Product prepareOperands(ScheduleBuilder& builder, const Contraction& contraction, const Axes& batch,
                        const Dot& dot);

/// Packs `value` as `Product::right`, with zeros beyond the last column and the last group. The `outer`
/// axes come first.
Buffer packRight(ScheduleBuilder& builder, const Scalar& value, const Axes& outer, const Axis& column,
                 const Axes& depth, int panelWidth, int group);

}  // namespace baton::schedule
