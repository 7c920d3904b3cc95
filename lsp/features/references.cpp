#include "lsp/features/references.h"

#include <algorithm>

namespace baton::lsp {
namespace {

/// For operators and library names, which the file does not define.
std::vector<Occurrence> sameSpelling(const SyntaxTree& tree, SyntaxNode word) {
  std::vector<Occurrence> found;
  if (!word.is(SyntaxKind::Identifier) && !word.is(SyntaxKind::Global)) return found;
  for (const SyntaxRecord& record : tree.records()) {
    if (record.kind == word.kind() && tree.text(record.range) == word.text()) found.push_back({record.range});
  }
  return found;
}

}  // namespace

std::optional<SourceRange> definitionAt(Document& document, uint32_t offset) {
  const Definition* definition = document.checked().definitionAt(offset);
  return definition ? std::optional(definition->range) : std::nullopt;
}

std::vector<Occurrence> occurrencesAt(Document& document, uint32_t offset) {
  const Definition* definition = document.checked().definitionAt(offset);
  if (!definition) return sameSpelling(document.syntax(), document.syntax().pathTo(offset).back());
  std::vector<Occurrence> found{{definition->range, true}};
  for (const SourceRange use : document.checked().usesOf(*definition)) found.push_back({use});
  std::sort(found.begin(), found.end(),
            [](const Occurrence& a, const Occurrence& b) { return a.range < b.range; });
  return found;
}

}  // namespace baton::lsp
