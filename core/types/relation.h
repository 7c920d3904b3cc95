// Running an operator's relation on types.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/ir/expr.h"
#include "core/ops/context.h"

namespace baton {

class ValueFollower;

/// A call whose form has been checked.
struct RelationQuery {
  const OpDef& op;
  const Attrs& attrs;
  /// Holes stand for what is not inferred yet.
  std::span<const Type> args;
  /// Where constants are looked for; may be empty.
  std::span<const Expr> values;
  /// Null if the elements of small arguments are not to be looked at.
  ValueFollower* follower = nullptr;
};

/// With neither a result nor an error, the relation waits for an argument.
struct RelationOutcome {
  /// Has an anonymous name for each extent that depends on data.
  Type result;
  /// The relation knew an element of an argument.
  bool usedValues = false;
  std::optional<RelationError> error;
  /// The error is a result past Baton's limits, whatever its fault says.
  bool pastLimit = false;
  /// The types that the relation gave to arguments that had none.
  std::vector<std::pair<int, Type>> inferred;
};

/// Throws `ProgramError` if it needs a constant that is damaged.
RelationOutcome runRelation(const RelationQuery& query);

/// What an earlier `runRelation` on this thread gave for the same operator, attributes and types, if it
/// looked at nothing else; or none.
Type rememberedResult(const RelationQuery& query);

/// The conditions on open extents that the relation leaves for a run to check.
std::vector<Scalar> requirementsOf(const RelationQuery& query);

/// Only the result, if there is one, with `?` for what depends on data. Nothing is remembered. A lenient run
/// passes over requirements on extents that do not hold.
Type resultOf(const RelationQuery& query, bool lenient = false);

}  // namespace baton
