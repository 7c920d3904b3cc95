#include "formatter/suppression.h"

#include <algorithm>

namespace baton::formatter {
namespace {

bool says(const SyntaxTree& tree, SourceRange comment, std::string_view directive) {
  const std::string_view text = tree.text(comment);
  if (!text.starts_with("//") || text.size() > 40) return false;
  std::string words(text.substr(2));
  std::erase_if(words, [](char c) { return c == ' ' || c == '\t'; });
  return words == directive;
}

/// The innermost file or block between whose items, or in one of whose items, the offset lies.
SyntaxNode listAround(const SyntaxTree& tree, uint32_t offset) {
  const std::vector<SyntaxNode> path = tree.pathTo(offset);
  const auto list = std::find_if(path.rbegin(), path.rend(), [&](SyntaxNode node) {
    return (node.is(SyntaxKind::Block) || node.is(SyntaxKind::LoopBlock)) && node.range().contains(offset);
  });
  return list == path.rend() ? tree.root() : *list;
}

}  // namespace

std::vector<Suppression> findSuppressions(const SyntaxTree& tree) {
  std::vector<Suppression> found;
  const std::span<const SourceRange> comments = tree.comments();
  for (auto off = comments.begin(); off != comments.end(); ++off) {
    if (!says(tree, *off, "fmt:off") || (!found.empty() && off->begin < found.back().range.end)) continue;
    const SyntaxNode list = listAround(tree, off->begin);
    const auto on = std::find_if(off, comments.end(), [&](SourceRange comment) {
      return comment.begin >= list.range().end || says(tree, comment, "fmt:on");
    });
    SourceRange range{off->end, (on - 1)->end};
    for (const SyntaxNode item : list) {
      if (on != comments.end() && item.range().begin > on->begin) break;
      if (item.range().end > off->begin)
        range = {std::min(range.begin, item.range().begin), std::max(range.end, item.range().end)};
    }
    while (!found.empty() && found.back().range.begin >= range.begin) found.pop_back();
    if (range.begin != range.end) found.push_back({list, range});
  }
  return found;
}

}  // namespace baton::formatter
