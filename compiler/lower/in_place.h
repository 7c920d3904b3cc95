// Letting a kernel's result take the place of an argument.
#pragma once

#include <optional>

#include "core/loop/kernel.h"

namespace baton {

/// Many kernels start by copying a parameter to the front of their result, and never read it again: those
/// that append along the first axis, and those that scatter. This makes such a kernel skip the copy if both
/// have one address, and says whether it did.
bool skipCopyInPlace(loop::Kernel& kernel);

/// The parameter whose memory the kernel's result may be given.
std::optional<size_t> replaceableParam(const loop::Kernel& kernel);

}  // namespace baton
