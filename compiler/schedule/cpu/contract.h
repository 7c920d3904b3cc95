// The schedule for convolutions and matrix products.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// False, with nothing emitted, if the nest is no contraction that a register tile would speed up. If that
/// depends on open extents, `untiled` emits the variant for the other case.
bool scheduleContraction(ScheduleBuilder& builder, const Nest& nest, loop::Builder::Body untiled);

}  // namespace baton::schedule
