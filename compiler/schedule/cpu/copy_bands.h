// A product that needs a padded or converted copy of a large input, computed a band of rows at a time. Each
// thread then makes and reads its copy in L2, where a copy of the whole would pass through the outer caches.
#pragma once

#include "compiler/schedule/cpu/dot.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// Calls `scheduleBand` with the nest of one band. Gives false, having emitted nothing, if bands would not
/// pay.
bool scheduleInCopyBands(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction,
                         const Dot& dot, FunctionRef<void(const Nest&)> scheduleBand);

}  // namespace baton::schedule
