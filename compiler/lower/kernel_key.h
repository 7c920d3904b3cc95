// Telling when two kernels are the same code.
#pragma once

#include <string>

#include "core/loop/kernel.h"

namespace baton {

/// Equal for kernels that differ only in their names and in the contents of constant parameters.
std::string kernelKey(const loop::Kernel& kernel);

}  // namespace baton
