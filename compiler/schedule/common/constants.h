// Work on weights that is done while compiling.
#pragma once

#include "compiler/schedule/common/nest.h"
#include "core/loop/kernel.h"

namespace baton::schedule {

/// The value at each point of the axes, whose extents are constant. It must be `isConstantOver` them.
Tensor computeConstant(const Axes& axes, const Scalar& value);

/// Makes each load from a strided view read the view's memory instead, so that packing copies it only once.
Scalar readViewsInPlace(const Scalar& value, loop::Simplifier& simplifier);

/// Lays out anew each constant that the value would gather along the last of the axes, such as a depthwise
/// convolution's weight, so that it is read in whole vectors.
Scalar packConstantsAlong(const Scalar& value, const Axes& axes, loop::Simplifier& simplifier);

/// Computes the indices that the value would read from a constant in which they rise evenly, as `arange`
/// makes them. Their accesses can then be seen to be linear.
Scalar progressionsAsFormulas(const Scalar& value);

/// Replaces each stage that reads only constants, and is no larger than they are, by its result.
void foldConstantStages(loop::Kernel& kernel);

}  // namespace baton::schedule
