// Joining matrix products that share their input, such as attention's queries, keys and values.
#pragma once

#include "core/ir/module.h"

namespace baton::gpu {

/// Makes three or more `nn.dense` calls on one input with constant weights, and the biases added to them,
/// into one call whose result is sliced. One large launch fills a GPU better; the CombineParallelDense pass
/// would leave a launch for each bias. Needs a typed module, and keeps it so.
Module combineParallelDense(Module module);

}  // namespace baton::gpu
