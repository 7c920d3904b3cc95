// The path from a typed module to kernels.
#pragma once

#include "compiler/options.h"
#include "core/ir/module.h"

namespace baton {

/// Simplifies and folds a typed module whose weights are already constants. The result is still Relay.
Module optimizeGraph(Module module, const CompileOptions& options, const std::vector<Symbol>& entries);

/// Fuses operator calls, and replaces each group by a call of a scheduled PrimFunc in the module; identical
/// kernels are shared, and each call keeps the source range of its main operator. Control flow stays as it
/// is.
///
/// The only operator calls left are those that move no data: `identity` operators, and `view` operators
/// between static types.
/// Throws `ProgramError` for a call that cannot be computed.
Module lowerToKernels(Module module, const CompileOptions& options);

}  // namespace baton
