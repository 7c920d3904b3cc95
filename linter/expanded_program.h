// Linting `onnx.` calls. The rules know only Relay's operators, so they also run on what those calls expand
// to.
#pragma once

#include <memory>

#include "core/types/dialect.h"
#include "linter/context.h"

namespace baton {

/// The module with Relay's operators for its `onnx.` calls, made once for all rules. Null if the program has
/// errors, or a call cannot be expanded.
const Module* expandedModule(LintContext& ctx);

class ExpandedProgram {
 public:
  /// Null if the program has no such calls, or they cannot be expanded.
  static std::unique_ptr<ExpandedProgram> of(LintContext& ctx);

  /// Adds what the rule finds in those calls, unless it has found it there already. Such a finding has no
  /// fix, since the text does not hold the calls that the fix would change.
  void addFindings(const SelectedRule& rule, Diagnostics& findings);

  ExpandedProgram(const Program& original, Module expanded, Suppressions& suppressions,
                  const Selection& selection);

 private:
  const DialectCalls calls_;
  Program program_;
  AnalysisCache analyses_;
  LintContext context_;
};

}  // namespace baton
