// Winograd's algorithm, which computes a 3x3 convolution with up to four times fewer multiplications.
#pragma once

#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// False, with nothing emitted, unless the contraction is such a convolution in float32 with constant
/// weights, and the cost model expects a gain. `direct` emits the variant for an open image that turns out
/// small.
bool scheduleWinograd(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction,
                      loop::Builder::Body direct);

}  // namespace baton::schedule
