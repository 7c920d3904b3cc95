// Taking out of a kernel what follows from its parameters' extents alone, so that a plan can run that once
// for each set of sizes, and know all the kernel's memory before it starts.
#pragma once

#include <optional>

#include "compiler/codegen/llvm/cpu_code.h"
#include "core/loop/kernel.h"

namespace baton::host {

struct SplitKernel {
  /// Has the kernel's parameters, and reads none of their elements. It makes the checks of extents, and
  /// declares the results and then the temporaries without writing them.
  loop::Kernel prologue;
  /// The kernel without those checks.
  loop::Kernel rest;
  codegen::PlannedTemporaries temporaries;
};

/// Gives nothing if the shape of a result depends on data. A temporary whose shape has no bound in the
/// extents stays on the heap.
std::optional<SplitKernel> splitOffPrologue(const loop::Kernel& kernel);

/// The kernel without its loops, for one that would only copy a parameter. Gives nothing if its checks or its
/// result's shape need more than the parameters.
std::optional<loop::Kernel> prologueOfView(const loop::Kernel& kernel);

}  // namespace baton::host
