// A product that needs a padded or converted copy of a large input, computed a band of rows at a time. Each
// thread then makes and reads its copy in L2, where a copy of the whole would pass through the outer caches.
#pragma once

#include "compiler/schedule/cpu/dot.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

using ScheduleNest = FunctionRef<void(const Nest&)>;

/// Calls `scheduleBand` with the nest of one band, and `whole` for where bands would not pay.
void scheduleInCopyBands(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction,
                         const Dot& dot, ScheduleNest scheduleBand, loop::Builder::Body whole);

}  // namespace baton::schedule
