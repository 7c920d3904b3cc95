// The schedule for any nest: elementwise work, copies, transposes, pooling, depthwise convolutions and
// reductions.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

void scheduleMap(ScheduleBuilder& builder, Nest nest);

}  // namespace baton::schedule
