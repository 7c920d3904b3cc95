// The parts of a file that `// fmt: off` and `// fmt: on` keep as they are.
#pragma once

#include <vector>

#include "core/syntax/syntax_tree.h"

namespace baton::formatter {

struct Suppression {
  /// The file or block whose items are kept.
  SyntaxNode list;
  /// From the end of the `off` comment, or from the start of the item that holds it, to the end of the last
  /// item or comment before `on` or the end of the list.
  SourceRange range;
};

/// In the order of the text.
std::vector<Suppression> findSuppressions(const SyntaxTree& tree);

}  // namespace baton::formatter
