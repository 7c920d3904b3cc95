// Highlighting that knows what each name stands for.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

enum class TokenType : uint8_t {
  Parameter,
  Variable,
  Function,
  Operator,
  Attribute,
  Type,
  TypeParameter,
  Constructor,
  Keyword,
  Number,
  String,
  Comment,
  Meta,
};
enum TokenModifier : uint8_t { kDeclaration = 1, kBuiltIn = 2 };

/// The protocol's names for the above, in the same order.
inline constexpr std::array<std::string_view, 13> kTokenTypes{
    "parameter",  "variable", "function", "method", "property", "type", "typeParameter",
    "enumMember", "keyword",  "number",   "string", "comment",  "macro"};
inline constexpr std::array<std::string_view, 2> kTokenModifiers{"declaration", "defaultLibrary"};

struct SemanticToken {
  SourceRange range;
  TokenType type = TokenType::Variable;
  uint8_t modifiers = 0;
};

/// In order, and none spans lines.
std::vector<SemanticToken> semanticTokensIn(Document& document, SourceRange range);

}  // namespace baton::lsp
