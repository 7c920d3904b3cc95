// The type relation of an operator that a project declares.
#pragma once

#include <optional>

#include "core/ops/declared/formula.h"

namespace baton {

struct DeclaredRelation {
  struct Requirement {
    Formula condition;
    /// Empty to show the condition itself.
    std::string message;
  };
  struct Result {
    Formula shape;
    Formula dtype;
  };

  /// For each argument, the rank that it must have, if any.
  std::vector<std::optional<int>> ranks;
  std::vector<Requirement> requirements;
  std::vector<Result> results;
  bool returnsTuple = false;

  /// Serves as `OpDef::relate`.
  void operator()(OpContext& ctx) const;
};

}  // namespace baton
