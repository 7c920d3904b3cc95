// `%N` lines with effects keep the order in which they are written. A graph knows only the order of first
// uses, so the two are reconciled once, when a module is loaded.
#pragma once

#include "core/ir/module.h"

namespace baton {

class SyntaxTree;

/// Binds the effects by `let`, in the written order, in each function that would run them in another. Needs a
/// module without errors, as it was read from `syntax` and typed.
Module withWrittenOrder(Module module, const SyntaxTree& syntax);

}  // namespace baton
