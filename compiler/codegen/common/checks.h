// The run-time checks of a kernel, as compiled code reports them.
#pragma once

#include <string>
#include <vector>

#include "core/loop/scalar.h"

namespace baton {

/// A run-time check. Compiled code reports it by its position among those of its kernel, from 1.
struct KernelCheck {
  std::string message;
  SourceRange range;
};

/// The number of a `Check` among its kernel's, to which it is added if it is new.
int32_t checkNumber(const loop::Node& check, std::vector<KernelCheck>& checks);

}  // namespace baton
