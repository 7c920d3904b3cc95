// Turning a fused kernel into threaded, vectorised loops for a processor.
#pragma once

#include "compiler/options.h"
#include "compiler/schedule/common/context.h"
#include "core/ops/lower_graph.h"

namespace baton::schedule {

/// Chooses tiles and algorithms from the target's registers and caches. Weights are packed, so the kernel's
/// parameters and their values change.
void scheduleForCpu(LoweredGraph& graph, const ScheduleContext& context);

/// The last steps, which depend on no weight and so are done once for identical kernels.
void finishForCpu(loop::Kernel& kernel, const CpuTarget& cpu);

}  // namespace baton::schedule
