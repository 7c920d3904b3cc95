// Working out the sizes and scales that Baton infers or folds, but that TVM needs to see written.
#pragma once

#include "core/ir/module.h"

namespace baton::tvm {

/// Makes a constant of each scale, zero point and argument that gives a size, if only constants and weights
/// go into it, and makes the `dyn.` calls that thereby become known static. Other uses of weights stay.
/// Such an argument of a composite or offloaded function moves into that function.
/// The weights are keyed by the names of `@main`'s parameters.
Module withKnownSettings(const Module& module, const NamedTensors& weights);

/// TVM takes every extent of a `dyn.` call's result to be open, and builds few operators on such values.
/// This gives calls from which it infers the fixed extents of a typed call's result; null if there is no
/// need.
Expr withFixedExtentsStated(const Call& call);

}  // namespace baton::tvm
