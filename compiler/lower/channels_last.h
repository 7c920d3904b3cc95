// Choosing the layout that convolutions run in.
#pragma once

#include "compiler/options.h"
#include "core/passes/manager/pass.h"

namespace baton {

/// With the channels last, every convolution is a matrix product over pixels, and every window runs on whole
/// vectors. Weights keep their layout, since schedules pack them from any. A program that would not repay the
/// transposes, such as one that only pools, is left as it is.
Pass preferChannelsLast(Device device);

}  // namespace baton
