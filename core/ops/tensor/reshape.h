// What passes need to know of `reshape` and `dyn.reshape`.
#pragma once

#include "core/loop/scalar.h"

namespace baton::ops {

/// What the entries of `newshape` below 1 stand for.
enum ReshapeCode : int64_t { kCopy = 0, kInfer = -1, kCopyRest = -2, kMerge = -3, kSplit = -4 };

/// Whether each entry of a followed `newshape` is a constant other than 0 or is made of sizes that the
/// program named. Such a size is an extent even where it is 0, and never the code that copies an axis.
bool statesEveryExtent(const loop::Index& newShape);

}  // namespace baton::ops
