// Turning every call of a module into calls that TVM 0.19 has.
#pragma once

#include "core/ir/module.h"
#include "core/support/diagnostic.h"

namespace baton::tvm {

/// For a typed module. The result has types, but its attributes are TVM's, so it is fit only for printing.
/// Adds a warning for each way in which results may differ, and throws `ProgramError` with every call that
/// cannot be written.
Module withTvmCalls(Module module, Diagnostics& warnings);

}  // namespace baton::tvm
