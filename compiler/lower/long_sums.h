// Keeping very long sums accurate.
#pragma once

#include "core/loop/kernel.h"

namespace baton {

/// Accumulates in float64 each float32 sum of more than 65,536 terms, other than a contraction. A float32
/// total stops growing at 2^24 times its terms, and loses most of their digits well before.
void widenLongSums(loop::Kernel& kernel);

}  // namespace baton
