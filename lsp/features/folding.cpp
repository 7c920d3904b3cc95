#include "lsp/features/folding.h"

#include <algorithm>

namespace baton::lsp {
namespace {

bool isBracketed(SyntaxKind kind) {
  using enum SyntaxKind;
  constexpr SyntaxKind kBracketed[] = {Block, LoopBlock, Arms,  Constructors, Parameters,
                                       Call,  Tuple,     Array, Dictionary,   TirFunction};
  return std::find(std::begin(kBracketed), std::end(kBracketed), kind) != std::end(kBracketed);
}

bool startsLine(const Document& document, uint32_t offset) {
  const size_t before = document.text().substr(0, offset).find_last_not_of(" \t");
  return before == std::string_view::npos || document.text()[before] == '\n';
}

/// Comments that stand on consecutive lines fold together.
std::vector<Fold> commentFolds(const Document& document) {
  std::vector<Fold> folds;
  for (const SourceRange comment : document.syntax().comments()) {
    if (!startsLine(document, comment.begin)) continue;
    const uint32_t first = document.lines().lineOf(comment.begin);
    if (folds.empty() || folds.back().lastLine + 1 != first) folds.push_back({first, first, true});
    folds.back().lastLine = document.lines().lineOf(comment.end);
  }
  return folds;
}

}  // namespace

std::vector<Fold> foldsOf(Document& document) {
  const LineIndex& lines = document.lines();
  std::vector<Fold> folds = commentFolds(document);
  for (const SyntaxRecord& record : document.syntax().records()) {
    if (!isBracketed(record.kind) || record.range.begin == record.range.end) continue;
    // A closing bracket that starts its line stays in sight.
    const uint32_t closing = record.range.end - 1;
    const uint32_t first = lines.lineOf(record.range.begin);
    const uint32_t last = lines.lineOf(closing);
    if (last > first) folds.push_back({first, last - startsLine(document, closing)});
  }
  const uint32_t markerLine = lines.lineCount() - 1;
  folds.push_back({markerLine, markerLine + document.buffer().tailLines()});
  std::erase_if(folds, [](const Fold& fold) { return fold.lastLine == fold.firstLine; });
  return folds;
}

}  // namespace baton::lsp
