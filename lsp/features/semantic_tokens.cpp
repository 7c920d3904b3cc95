#include "lsp/features/semantic_tokens.h"

#include <algorithm>

#include "lsp/documents/syntax_queries.h"

namespace baton::lsp {
namespace {

TokenType typeOfName(NameKind kind) {
  switch (kind) {
    case NameKind::Parameter:
      return TokenType::Parameter;
    case NameKind::Global:
      return TokenType::Function;
    case NameKind::DataType:
      return TokenType::Type;
    case NameKind::Constructor:
      return TokenType::Constructor;
    case NameKind::TypeParameter:
    case NameKind::Extent:
      return TokenType::TypeParameter;
    default:
      return TokenType::Variable;
  }
}

/// For a word that the file does not define.
std::optional<SemanticToken> classifyWord(const Checked& checked, SyntaxNode word) {
  const std::string_view text = word.text();
  if (checked.operators().find(text)) return SemanticToken{word.range(), TokenType::Operator, kBuiltIn};
  for (const std::string_view keyword :
       {"True", "False", "None", "nullptr", "ref", "ref_read", "ref_write"}) {
    if (text == keyword) return SemanticToken{word.range(), TokenType::Keyword};
  }
  if (text == "Tensor" || DType::parse(text)) return SemanticToken{word.range(), TokenType::Type, kBuiltIn};
  return std::nullopt;
}

std::optional<SemanticToken> classify(const Checked& checked, SyntaxNode node) {
  switch (node.kind()) {
    case SyntaxKind::Identifier:
      return classifyWord(checked, node);
    case SyntaxKind::Global:
      return SemanticToken{node.range(), TokenType::Function, kBuiltIn};
    case SyntaxKind::AttributeName:
      return SemanticToken{node.range(), TokenType::Attribute};
    case SyntaxKind::Number:
      return SemanticToken{node.range(), TokenType::Number};
    case SyntaxKind::String:
      return SemanticToken{node.range(), TokenType::String};
    case SyntaxKind::Meta:
      return SemanticToken{node.range(), TokenType::Meta};
    default:
      return std::nullopt;
  }
}

/// Where two tokens start together, the one that comes first here is the better informed.
std::vector<SemanticToken> candidates(Document& document, SourceRange within) {
  const Checked& checked = document.checked();
  std::vector<SemanticToken> tokens;
  for (const Definition& definition : checked.names.definitions) {
    if (overlaps(definition.range, within))
      tokens.push_back({definition.range, typeOfName(definition.kind), kDeclaration});
  }
  for (const NameIndex::Use& use : checked.usesIn(within)) {
    tokens.push_back({use.range, typeOfName(checked.names.definitions[use.definition].kind)});
  }
  for (const SyntaxRecord& record : recordsIn(document.syntax(), within)) {
    if (const auto token = classify(checked, {&document.syntax(), &record})) tokens.push_back(*token);
  }
  for (const SourceRange comment : document.syntax().comments()) {
    if (overlaps(comment, within)) tokens.push_back({comment, TokenType::Comment});
  }
  return tokens;
}

}  // namespace

std::vector<SemanticToken> semanticTokensIn(Document& document, SourceRange range) {
  const LineIndex& lines = document.lines();
  std::vector<SemanticToken> all = candidates(document, range);
  std::stable_sort(all.begin(), all.end(), [](const SemanticToken& a, const SemanticToken& b) {
    return a.range.begin < b.range.begin;
  });
  std::vector<SemanticToken> tokens;
  for (const SemanticToken& token : all) {
    if (!tokens.empty() && token.range.begin < tokens.back().range.end) continue;
    for (uint32_t at = token.range.begin, line = lines.lineOf(at); at < token.range.end;
         at = lines.lineStart(++line)) {
      const uint32_t end = std::min(token.range.end, lines.lineEnd(line));
      if (at < end) tokens.push_back({{at, end}, token.type, token.modifiers});
    }
  }
  return tokens;
}

}  // namespace baton::lsp
