// The calls that a profile judges.
#pragma once

#include "linter/context.h"

namespace baton {

struct StoredParameter {
  const Var* param;
  /// What the file calls it.
  std::string key;
};

/// The parameters of `@main` that the program's file of weights holds. None if it has no such file.
std::vector<StoredParameter> storedParameters(const Program& program);

/// Tells the calls that run for each input from those on weights alone, which a compiler folds.
class Layers {
 public:
  explicit Layers(const LintContext& ctx);

  /// Without annotations, which compute nothing.
  const std::vector<const Call*>& calls() const { return calls_; }
  bool isWeight(const ExprNode& value) const;

 private:
  const GraphIndex& graph_;
  PointerSet weights_;
  std::vector<const Call*> calls_;
};

}  // namespace baton
