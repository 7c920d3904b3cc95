// Running the lint rules on a program, and applying their fixes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "linter/rule.h"
#include "project/load.h"

namespace baton {

/// Rules and groups from a command line, which go before those of the configuration.
struct LintOptions {
  std::optional<std::vector<std::string>> select;
  std::vector<std::string> extendSelect;
  std::vector<std::string> ignore;
  /// Makes one finding of a rule's many.
  bool groupRepeats = true;
};

/// The findings alone, less those that comments suppress, in the order of the text. The program needs
/// `LoadOptions::indexNames`. One with syntax errors has none. Throws `Error` for an unknown rule.
Diagnostics lintProgram(const Program& program, const LintOptions& options = {});

/// What `baton lint` reports: the program's own diagnostics and the findings, less those that are expected.
Diagnostics allDiagnostics(const Program& program, const LintOptions& options = {});

struct ChosenFixes {
  std::vector<TextEdit> edits;
  size_t count = 0;
};

/// Each diagnostic's first fix that is safe enough and touches no text that an earlier one does.
ChosenFixes chooseFixes(std::span<const Diagnostic> diagnostics, Safety allowed = Safety::Safe);

struct Fixed {
  Program program;
  size_t count = 0;
};

/// Applies the findings' fixes until none is left. A fix that would cause an error is left out.
Fixed fixProgram(Program program, const LintOptions& options = {}, Safety allowed = Safety::Safe);

}  // namespace baton
