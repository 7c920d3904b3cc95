// Finding a tensor's range, as dynamic quantisation must, in the kernel that computes the tensor.
#pragma once

#include "core/passes/manager/pass.h"

namespace baton {

/// Makes each minimum or maximum over a whole result of a host kernel a further result of that kernel. The
/// kernels must not be scheduled yet.
Pass fuseRanges();

}  // namespace baton
