// Attention that streams over its keys, and so never stores a whole row of scores.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// Gives false, and emits nothing, unless the kernel is attention.
bool scheduleAttention(ScheduleBuilder& builder, const loop::Kernel& kernel);

}  // namespace baton::schedule
