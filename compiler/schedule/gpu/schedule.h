// Mapping a kernel's loops onto a GPU's grid. CUDA and OpenCL share these schedules.
#pragma once

#include "compiler/options.h"
#include "core/ops/lower_graph.h"

namespace baton::gpu {

/// Turns each nest of a fused kernel into launches, and packs its weights.
void schedule(LoweredGraph& graph, const CompileOptions& options);

}  // namespace baton::gpu
