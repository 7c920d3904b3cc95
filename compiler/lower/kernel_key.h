// Telling when two kernels are the same code.
#pragma once

#include <string>
#include <vector>

#include "core/loop/kernel.h"

namespace baton {

struct KernelKey {
  /// Equal for kernels that differ only in their names, the contents of constant parameters and the places of
  /// their checks.
  std::string text;
  /// Those places, in an order that kernels with equal texts have in common.
  std::vector<SourceRange> checkRanges;
};

KernelKey kernelKey(const loop::Kernel& kernel);

}  // namespace baton
