// Giving the inputs of `@main` other sizes than the program was written for.
#pragma once

#include "core/passes/given_sizes.h"

namespace baton {

/// The typed module with those sizes, in which a name or `?` opens a fixed extent. Reshapes, broadcasts,
/// resizes and slices that held an old size get the new one. With a new batch, each sample gives what it gave
/// before.
///
/// Throws `Error` if the sizes do not fit the parameters, and `ProgramError` at the first call that cannot
/// take them, or for which it cannot be shown that it keeps the samples apart.
Module resizeInputs(Module module, const GivenSizes& sizes, const NamedTensors& weights);

}  // namespace baton
