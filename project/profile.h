// An accelerator's limits, from the table `[profile]` of `baton.toml`.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/ops/context.h"
#include "core/ops/registry.h"
#include "project/toml.h"

namespace baton {

/// A limit that is absent allows everything.
struct Profile {
  std::optional<std::set<std::string, std::less<>>> operators;
  std::optional<std::vector<DType>> dtypes;
  std::optional<int64_t> weightBytes;
  std::optional<int64_t> activationBytes;
  /// For each formula of `require`, a copy of its operator whose relation checks that formula alone.
  std::multimap<std::string_view, const OpDef*> requirements;

  /// One for each requirement that the typed call does not meet.
  std::vector<RelationError> unmetRequirements(const Call& call) const;
};

/// Throws `TomlFault`.
Profile readProfile(const TomlValue& table, const OperatorSet& operators);

}  // namespace baton
