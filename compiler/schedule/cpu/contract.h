// The schedule for convolutions and matrix products.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// False, with nothing emitted, if the nest is no contraction that a register tile would speed up.
bool scheduleContraction(ScheduleBuilder& builder, Nest nest);

}  // namespace baton::schedule
