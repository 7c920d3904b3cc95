// The two passes that let the compiler take extents from types.
#pragma once

#include "core/passes/manager/pass.h"

namespace baton::passes {

/// Adds a call of `check_extents` wherever inference accepted a type that it could not prove: at variables,
/// results, arguments and writes to references. Later passes may then rely on every type. The parameters of
/// `entries` are checked too, as far as they hold formulas.
Pass checkDeclarations(std::vector<Symbol> entries);

/// Gives each `?` a fresh name, as `withNamedExtents` does.
Pass nameExtents();

}  // namespace baton::passes
