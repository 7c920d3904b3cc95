// The schedule for convolutions and matrix products.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// Up to this depth, storing a contraction's results takes longer than computing them. If its rows are also
/// this long, it runs along them whatever the layout.
inline constexpr int64_t kShallowDepth = 16, kLongRow = 32;

/// False, with nothing emitted, if the nest is no contraction that a register tile would speed up.
bool scheduleContraction(ScheduleBuilder& builder, Nest nest);

}  // namespace baton::schedule
