// The rules that text always keeps but a pass can break.
#pragma once

#include "core/ir/module.h"

namespace baton {

/// Reports each variable that is bound twice, or used where its binding is not in scope. Free variables are
/// allowed.
Diagnostics checkWellFormed(const Expr& expr);
inline bool isWellFormed(const Expr& expr) { return checkWellFormed(expr).empty(); }

/// The same for each function, which must have no free variables or free type variables either.
Diagnostics checkWellFormed(const Module& module);

/// Checks that the module is well formed, and that inferring its types afresh finds no error.
Diagnostics verifyModule(const Module& module);

}  // namespace baton
