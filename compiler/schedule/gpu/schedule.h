// Mapping a kernel's loops onto a GPU's grid. CUDA and OpenCL share these schedules.
#pragma once

#include "compiler/schedule/common/context.h"
#include "core/ops/lower_graph.h"

namespace baton::gpu {

/// Turns each nest of a fused kernel into launches, and packs its weights.
void scheduleForGpu(LoweredGraph& graph, const schedule::ScheduleContext& context);

}  // namespace baton::gpu
