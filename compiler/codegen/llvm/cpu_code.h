// Compiling kernels for a CPU. Each becomes a `BatonKernelFunction`.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compiler/codegen/common/checks.h"
#include "compiler/codegen/llvm/machine_code.h"
#include "core/loop/kernel.h"

namespace baton::codegen {

/// The open and the large buffers, other than results, that a plan places for a kernel.
struct PlannedTemporaries {
  std::vector<loop::Buffer> buffers;
  /// How many of them, at the end, are declared within parallel loops.
  size_t forEachThread = 0;
};

struct NamedKernel {
  std::string symbol;
  const loop::Kernel* kernel;
  /// Set for a step of a plan, which is given these and all its results.
  const PlannedTemporaries* planned = nullptr;
};

/// What a compiled kernel needs from the runtime.
struct KernelNeeds {
  int64_t scratchBytes = 0;
  /// For each thread.
  int64_t threadScratchBytes = 0;
  bool isParallel = false;
  std::vector<KernelCheck> checks;
};

struct CpuCode {
  /// Objects, or one text. The same kernels always give the same pieces.
  std::vector<std::string> pieces;
  std::vector<KernelNeeds> needs;
};

/// Works on all processors, and tells `progress`, from any one at a time, how many kernels are done.
CpuCode compileKernels(std::span<const NamedKernel> kernels, const CpuTarget& cpu, CodeForm form,
                       const std::function<void(size_t)>& progress = nullptr);

}  // namespace baton::codegen
