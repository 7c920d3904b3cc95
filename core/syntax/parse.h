// Running the tree-sitter grammar. Only `SyntaxTree` uses this.
#pragma once

#include <string_view>

#include "core/syntax/syntax_tree.h"

namespace baton {

/// Parses the text in one piece.
ParsedText parseWithGrammar(std::string_view text);

/// A tree that holds nothing but one fault.
ParsedText refusedText(std::string_view text, SyntaxFault fault);

}  // namespace baton
