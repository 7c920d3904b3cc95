// Keeping long sums accurate. A float32 total loses a digit for each tenfold of its terms, and stops growing
// altogether at 2^24 times their size.
#pragma once

#include "compiler/schedule/common/nest.h"

namespace baton::schedule {

/// If the reduction is a float32 sum that may be long, gives the same sum taken in short blocks whose totals
/// are added in float64. Otherwise gives the reduction itself.
Scalar sumInBlocks(const Scalar& reduction, loop::Simplifier& simplifier);

/// Does that to each reduction of a kernel.
void sumInBlocks(loop::Kernel& kernel);

/// The same for a program's own PrimFunc, whose sums may also be of vectors or 16-bit floats, or run on a
/// GPU.
void sumWrittenKernelInBlocks(loop::Kernel& kernel);

}  // namespace baton::schedule
