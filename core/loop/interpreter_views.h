// Recognising kernels that only rearrange their arguments.
#pragma once

#include <optional>
#include <vector>

#include "core/loop/kernel.h"

namespace baton::loop {

/// The kernel's results as strided views of its arguments, if each is a transpose, slice or broadcast of one.
std::optional<std::vector<Tensor>> resultsAsViews(const Kernel& kernel, std::span<const Tensor> args);

}  // namespace baton::loop
