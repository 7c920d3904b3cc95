// What the rules on unused bindings share.
#pragma once

#include "linter/context.h"

namespace baton {

/// Whether a `let` or `%N` statement has no use but its value: it writes nothing, and does not decide when a
/// shared step with an effect runs.
bool canDrop(LintContext& ctx, const NameIndex::Definition& binding);

/// Whether evaluating the value, apart from its operands, writes a reference or calls something that may.
bool hasOwnEffect(LintContext& ctx, const Expr& value);

/// Reports the bindings, which nothing uses. Each fix also deletes those without effects that only it used.
void reportUnusedBindings(LintContext& ctx, std::span<const uint32_t> positions);

}  // namespace baton
