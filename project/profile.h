// An accelerator's limits, from the table `[profile]` of `baton.toml`.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/ops/declared/formula.h"
#include "core/ops/registry.h"
#include "project/toml.h"

namespace baton {

/// A limit that is absent allows everything.
struct Profile {
  std::optional<std::set<std::string, std::less<>>> operators;
  std::optional<std::vector<DType>> dtypes;
  std::optional<int64_t> weightBytes;
  std::optional<int64_t> activationBytes;
  struct Requirement {
    Formula condition;
    /// A copy of the operator, whose relation checks that formula alone.
    const OpDef* check;
  };
  /// By operator.
  std::multimap<std::string_view, Requirement> requirements;

  /// One for each requirement that the typed call does not meet. One that cannot be worked out, since the
  /// call leaves out an argument or attribute that it mentions, is met.
  std::vector<RelationError> unmetRequirements(const Call& call) const;
};

/// Throws `TomlFault`.
Profile readProfile(const TomlValue& table, const OperatorSet& operators);

}  // namespace baton
