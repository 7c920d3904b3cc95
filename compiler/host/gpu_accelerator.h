// The CUDA and OpenCL back ends, as the host program sees them.
#pragma once

#include "compiler/host/accelerator.h"

namespace baton {

/// For `options.device`, which is not the CPU.
std::unique_ptr<Accelerator> makeAccelerator(const CompileOptions& options);

/// The architecture to compile for when none is named: that of this machine's GPU, or else one that most
/// have.
int defaultGpuArchitecture();

}  // namespace baton
