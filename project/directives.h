// Comments that speak to the tools: `// expected-error: CODE` and `// baton: ignore[RULE]`.
#pragma once

#include <vector>

#include "project/load.h"

namespace baton {

struct Directive {
  enum class Kind : uint8_t { ExpectedError, Ignore };

  Kind kind;
  SourceRange comment;
  /// An `ignore` without brackets has none, and stands for every rule.
  std::vector<Setting> codes;
  /// Where a diagnostic must start for the directive to apply. After code, that is the comment's line; on a
  /// line of its own, the next line with code; both reach to the ends of a statement of several lines. At the
  /// head of a file, and with `ignore-file`, it is the whole file.
  SourceRange scope;
  /// The line of code that the scope was found from.
  SourceRange line;
};

/// In the order of the text.
std::vector<Directive> findDirectives(const SyntaxTree& syntax);
/// The positions of the first syntax node that starts in a scope, and of the first after it.
std::pair<size_t, size_t> recordsIn(const SyntaxTree& syntax, SourceRange scope);

/// Takes out the errors that the program's comments expect, and adds one for each that did not come.
void applyExpectations(const Program& program, Diagnostics& diagnostics);

}  // namespace baton
