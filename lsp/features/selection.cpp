#include "lsp/features/selection.h"

namespace baton::lsp {

std::vector<SourceRange> selectionsAt(Document& document, uint32_t offset) {
  // The protocol nests each step in the last, and clients limit how deep JSON may go.
  constexpr size_t kMaxSteps = 64;
  std::vector<SourceRange> ranges;
  for (const SyntaxNode node : document.syntax().pathTo(offset)) {
    if (ranges.empty() || ranges.back() != node.range()) ranges.push_back(node.range());
  }
  if (ranges.size() > kMaxSteps) ranges.erase(ranges.begin(), ranges.end() - kMaxSteps);
  return ranges;
}

}  // namespace baton::lsp
