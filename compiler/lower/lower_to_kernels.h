// Turning fused functions into PrimFuncs.
#pragma once

#include "compiler/options.h"
#include "core/passes/manager/pass.h"

namespace baton {

/// Replaces each call of a function that `fuseOpsForTarget` made by a call of a new PrimFunc, which holds one
/// plain loop nest for each operator. The call has the source range of its heaviest operator, and lists all
/// its source lines in the attribute `lines`.
///
/// The only operator calls left are those that move no data: `identity` operators, and static views.
/// Throws `ProgramError` for a call that cannot be computed.
Pass lowerToKernels(Device device);

/// Must come before any pass that makes kernels, so that those which follow leave the program's own alone.
Pass keepWrittenKernels();

}  // namespace baton
