// What Baton reports about a program: errors, warnings and lint findings, with their fixes.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/support/source.h"

namespace baton {

enum class Severity : uint8_t { Error, Warning, Info };

struct TextEdit {
  SourceRange range;
  std::string text;
};

struct Fix {
  std::string title;
  std::vector<TextEdit> edits;
  /// A safe fix keeps the program's results and its comments.
  bool safe = true;
};

/// A second place that explains a diagnostic.
struct Label {
  SourceRange range;
  std::string message;
};

struct Diagnostic {
  Severity severity = Severity::Error;
  /// A stable name such as `axis-out-of-range`, which `baton explain` describes.
  std::string code;
  std::string message;
  SourceRange range;
  std::vector<Label> labels;
  std::string help;
  std::vector<Fix> fixes;
};

using Diagnostics = std::vector<Diagnostic>;

inline bool hasErrors(const Diagnostics& diagnostics) {
  return std::any_of(diagnostics.begin(), diagnostics.end(),
                     [](const Diagnostic& diagnostic) { return diagnostic.severity == Severity::Error; });
}

}  // namespace baton
