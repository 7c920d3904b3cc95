// Giving the names in a function's types the values that they have at one call.
#pragma once

#include "core/ir/module.h"
#include "core/support/function_ref.h"

namespace baton {

/// A copy with new variables, and without the types that depend on them. Each parameter, and each variable
/// that had an annotation, is declared as `typeFor` says.
Expr redeclared(const Function& function, FunctionRef<Type(const Var&)> typeFor);

/// Whether any type within a function has a name. Copies of its body would then share that name.
bool usesExtentNames(const Function& function);

/// The callee as this typed call sees it: its types are in the caller's names, what is data-dependent within
/// it has new fresh names, and its result has the call's type. Null if it has no such form, or none without
/// errors.
Ref<Function> specializedFor(const Apply& call, const Function& callee, const Module& module);

}  // namespace baton
