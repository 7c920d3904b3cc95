// Making a vendor's operators and `Compiler=` functions runnable.
#pragma once

#include "core/ir/module.h"
#include "project/config.h"

namespace baton {

/// Replaces each declared operator and `Compiler=` function that the configuration binds by a call of the
/// function that it names, which is brought in from its file. Needs a typed module, and gives one.
Module applyBindings(Module module, const Config& config);

/// Lets the other `Compiler=` functions run through their bodies. Throws `ProgramError` for one whose body
/// means nothing outside its vendor's compiler.
Module openVendorFunctions(Module module);

}  // namespace baton
