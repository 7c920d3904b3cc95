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

auto firstFrom(const std::vector<Occurrence>& sorted, uint32_t offset) {
  return std::partition_point(sorted.begin(), sorted.end(),
                              [&](const Occurrence& each) { return each.range.begin < offset; });
}

}  // namespace

std::optional<SourceRange> definitionAt(Document& document, uint32_t offset) {
  const Definition* definition = document.checked().definitionAt(offset);
  return definition ? std::optional(definition->range) : std::nullopt;
}

std::vector<Occurrence> occurrencesAt(Document& document, uint32_t offset) {
  const Definition* definition = document.checked().definitionAt(offset);
  if (!definition) return sameSpelling(document.syntax(), document.syntax().pathTo(offset).back());
  std::vector<Occurrence> found;
  for (const SourceRange use : document.checked().usesOf(*definition)) found.push_back({use});
  found.insert(firstFrom(found, definition->range.begin), {definition->range, true});
  return found;
}

std::vector<Occurrence> highlightsAt(Document& document, uint32_t offset) {
  constexpr ptrdiff_t kMaxEachSide = 500;
  const std::vector<Occurrence> all = occurrencesAt(document, offset);
  const auto here = firstFrom(all, offset);
  return {here - std::min(kMaxEachSide, here - all.begin()), here + std::min(kMaxEachSide, all.end() - here)};
}

}  // namespace baton::lsp
