// The schedule for any nest: elementwise work, copies, transposes, pooling, depthwise convolutions and
// reductions.
#pragma once

#include "compiler/schedule/cpu/emitter.h"

namespace baton::schedule {

void scheduleMap(Emitter& emitter, Nest nest);

}  // namespace baton::schedule
