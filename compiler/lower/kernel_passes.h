// The passes that take plain loops to fast ones. compiler/driver/pipeline.cpp gives their order.
#pragma once

#include "compiler/schedule/common/context.h"
#include "core/passes/manager/pass.h"

namespace baton {

/// Computes the stages of a kernel that read only weights, and inlines the others where that costs no more.
Pass inlineStagesPass();

/// Moves to the host each kernel that does not suit a GPU, and notes each kernel's count of operations. That
/// count is the direct algorithm's, so that a profile credits Winograd's with what it saves.
Pass placeKernels();

Pass inlineRowReductionsPass();

/// Lets the host's kernels append and scatter without copying what they start from.
Pass updateInPlace();

/// These choose tiles and algorithms, and pack the weights to suit them. What they decide is left on each
/// call, in the attribute `remarks`.
Pass scheduleDeviceKernels(const CompileOptions& options, schedule::Techniques techniques);
Pass scheduleHostKernels(const CompileOptions& options, schedule::Techniques techniques);

/// Keeps accurate the long sums that no schedule took on.
Pass blockLongSums();
Pass blockWrittenSums();

/// Keeps one of each set of kernels that differ only in their weights.
Pass shareKernels();

/// Writes the host's reductions as loops, and its `exp`, `log` and the like as polynomials.
Pass expandHostMath(const CpuTarget& cpu);

}  // namespace baton
