// Which rules run on a file, and how severe their findings are.
#pragma once

#include <vector>

#include "linter/lint.h"

namespace baton {

struct SelectedRule {
  const Rule* rule;
  Severity severity = Severity::Warning;
  /// It was asked for by its own name, not through a group.
  bool named = false;
};

struct Selection {
  std::vector<SelectedRule> rules;
  /// The type checker's codes whose warnings are to be left out.
  std::vector<std::string> ignoredWarnings;
};

/// Throws `ConfigError` for an unknown rule in the configuration, and `Error` for one in the options.
Selection selectRules(const Config& config, const std::string& path, const LintOptions& options);

/// Whether a rule's name, a group's, `default` or `all` stands for the rule.
bool selects(std::string_view selector, const Rule& rule);
/// Whether the word is one of those, or a code of the type checker.
bool isSelector(std::string_view word);
/// Advice for a word that is not.
std::string adviceOnSelector(std::string_view word);

}  // namespace baton
