// Sorting inside a kernel.
#pragma once

#include "core/loop/builder.h"

namespace baton::ops {

/// Sorts each row of `keys`, which run along its last axis, and gives an int32 buffer whose rows hold the
/// positions of the first `count` keys in order. `count` may not exceed the length of a row.
///
/// The sort is stable in both directions and takes linear time for long rows. NaN counts as greater than any
/// number.
loop::Buffer sortedPositions(loop::Builder& k, const loop::Buffer& keys, bool ascending,
                             const loop::Scalar& count);

}  // namespace baton::ops
