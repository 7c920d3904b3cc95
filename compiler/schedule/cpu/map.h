// The schedule for any nest: elementwise work, copies, transposes, pooling, depthwise convolutions and
// reductions.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// Gives the words for a remark on what it chose.
std::string scheduleMap(ScheduleBuilder& builder, Nest nest);

}  // namespace baton::schedule
