// Building weights into a typed module as constants. These throw `Error` for a tensor that does not fit.
#pragma once

#include "core/ir/module.h"
#include "project/weights.h"

namespace baton {

/// Moves a function that is also called within the module to another name, and leaves one that calls it.
/// The parameters of that one can then be changed.
void separateFromCallers(Module& module, Symbol name);

/// Gives values to the constants that the module's metadata lacks.
Module bindConstants(Module module, KeyedTensors& tensors);

/// The same, and replaces the function's parameters that the tensors name. The others stay, in their order;
/// what is left of a tuple becomes parameters such as `NAME.0`.
Module bindWeights(Module module, Symbol function, KeyedTensors& tensors);

}  // namespace baton
