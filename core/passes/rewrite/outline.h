// Moving part of a graph into a function of its own.
#pragma once

#include "core/ir/traverse.h"
#include "core/passes/rewrite/pattern.h"

namespace baton {

struct Outlined {
  /// Typed, and without free variables.
  Expr function;
  /// The nodes outside that it reads, one for each parameter.
  Exprs args;
};

/// Copies the typed, pure nodes below `result` for which `isInside` holds. Parameters are named `stem` and a
/// number. Globals, operators and constructors are always inside; a function literal is if `isInside` says
/// so.
Outlined outline(const Expr& result, Descend isInside, Attrs attrs, std::string_view stem = "p");

/// A call of the outlined function that stands for `result`.
Expr callInPlaceOf(const Expr& result, const Expr& callee, Exprs args);

/// Replaces each node that is a key of `parts` by a call of its outlined function.
Expr callOutlined(const Expr& root, const PointerMap<Outlined>& parts, Descend descend);

/// The first node of a match's interior, after its root, that something outside the match uses too; or null.
Expr partUsedElsewhere(const Exprs& interior, const PointerMap<uint32_t>& uses);

/// Wraps each match of the pattern in a function with these attributes and `PartitionedFromPattern`, working
/// from the result back. A match is passed over if `check` refuses its root, if it overlaps an earlier one,
/// or if one of its inner nodes is used elsewhere.
Expr partitionByPattern(const DFPattern& pattern, const Expr& expr, const Attrs& attrs = {},
                        const DFPattern::Predicate& check = nullptr);

}  // namespace baton
