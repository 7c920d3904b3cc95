// Telling trained weights from designed ones, which are relied on for exact counts and signs.
#pragma once

#include <cstdint>

#include "core/support/function_ref.h"

namespace baton::schedule {

/// Why an algorithm that adds terms and takes them away again must not be given the `count` weights of one
/// output; null if it may. `typical` is their mean size, which is not zero.
const char* objectionToCancelling(int64_t count, double typical, FunctionRef<float(int64_t)> weightAt);

}  // namespace baton::schedule
