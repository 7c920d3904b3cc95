// Running a chain of stages a band at a time, so that what passes between them stays in one core's cache.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

using ScheduleBand = FunctionRef<void(const loop::Block&)>;

/// If the kernel is such a chain and gains by it, emits a parallel loop over bands of its result, and calls
/// `scheduleBand` inside with the stages cut down to what one band needs. Otherwise emits nothing.
bool scheduleInBands(ScheduleBuilder& builder, const loop::Kernel& kernel, ScheduleBand scheduleBand);

}  // namespace baton::schedule
