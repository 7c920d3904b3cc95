// The LLVM IR of one kernel for a CPU.
#pragma once

#include "compiler/codegen/llvm/cpu_code.h"

namespace baton::codegen {

/// Adds the kernel's function to the module, and one for each of its parallel loops.
KernelNeeds emitCpuKernel(llvm::Module& module, const NamedKernel& kernel, const CpuTarget& cpu);

}  // namespace baton::codegen
