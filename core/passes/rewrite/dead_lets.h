// Dropping the lets that nothing uses.
#pragma once

#include <string>
#include <unordered_set>

#include "core/ir/expr.h"
#include "core/support/function_ref.h"

namespace baton {

/// Drops each `let` that `canDrop` allows, and whose variable only dropped ones use.
Expr withoutDeadLets(const Expr& root, FunctionRef<bool(const Let&)> canDrop);

/// The names of the variables that are bound within the expression, and never used.
std::unordered_set<std::string> unusedNames(const Expr& root);

/// Drops the lets that a rewrite of `before`, which has no effects, has left unused. Those that were unused
/// already stay.
Expr withoutOrphanedLets(const Expr& after, const Expr& before);

}  // namespace baton
