// Doing the elementwise work after a concatenation while its parts are copied.
#pragma once

#include "core/loop/kernel.h"

namespace baton {

/// If the last statement reads a buffer only at its own index, and the statements just before it write that
/// buffer part by part, has each of those write the result instead.
void sinkIntoParts(loop::Kernel& kernel);

}  // namespace baton
