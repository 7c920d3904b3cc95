// What surrounds the cursor. It is read from the characters of the current statement, because the part of
// the tree that is being typed is the least reliable.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/syntax/syntax_tree.h"

namespace baton::lsp {

/// A bracket that is open at the cursor.
struct OpenBracket {
  char bracket = '(';
  /// The word just before it: an operator, `@f`, `%f`, `Tensor`, a keyword or nothing.
  SourceRange head;
  /// The commas between it and the cursor.
  size_t commas = 0;
  /// The `name=` that the cursor's item starts with, if any.
  std::string_view attribute;
  /// The attributes that other items name, after the cursor too.
  std::vector<std::string_view> otherAttributes;
};

struct CursorContext {
  /// Outermost first.
  std::vector<OpenBracket> brackets;
  /// The word or string that is being typed, up to the cursor; it may be empty.
  SourceRange word;
  /// The last token before the word.
  std::string_view previous;
  bool inComment = false;
  /// Outside every function body.
  bool atTopLevel = false;
};

CursorContext contextAt(const SyntaxTree& tree, uint32_t offset);

}  // namespace baton::lsp
