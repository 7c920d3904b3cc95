// Bringing a module's functions into the form that TVM 0.19 optimises and builds.
#pragma once

#include "core/ir/module.h"

namespace baton::tvm {

/// The typed module in graph form, with known sizes and scales as constants, and with one tensor parameter
/// for each of the weights that it still needs.
Module withTvmFunctions(Module module, const NamedTensors& weights);

}  // namespace baton::tvm
