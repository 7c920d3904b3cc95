#include "formatter/suppression.h"

#include <algorithm>

#include "core/syntax/sweep.h"

namespace baton::formatter {
namespace {

bool says(const SyntaxTree& tree, SourceRange comment, std::string_view directive) {
  const std::string_view text = tree.text(comment);
  if (!text.starts_with("//") || text.size() > 40) return false;
  std::string words(text.substr(2));
  std::erase_if(words, [](char c) { return c == ' ' || c == '\t'; });
  return words == directive;
}

/// The sweep's path from the innermost file or block that holds the offset.
std::span<const SyntaxNode> pathFromList(SyntaxSweep& sweep, uint32_t offset) {
  const std::span<const SyntaxNode> path = sweep.advanceTo(offset);
  const auto list = std::find_if(path.rbegin(), path.rend() - 1, [&](SyntaxNode node) {
    return (node.is(SyntaxKind::Block) || node.is(SyntaxKind::LoopBlock)) && node.range().contains(offset);
  });
  return path.last(list - path.rbegin() + 1);
}

}  // namespace

std::vector<Suppression> findSuppressions(const SyntaxTree& tree) {
  std::vector<Suppression> found;
  const std::span<const SourceRange> comments = tree.comments();
  SyntaxSweep sweep(tree);
  for (auto off = comments.begin(); off != comments.end(); ++off) {
    if (!says(tree, *off, "fmt:off") || (!found.empty() && off->begin < found.back().range.end)) continue;
    const std::span<const SyntaxNode> path = pathFromList(sweep, off->begin);
    const SyntaxNode list = path.front();
    const auto on = std::find_if(off, comments.end(), [&](SourceRange comment) {
      return comment.begin >= list.range().end || says(tree, comment, "fmt:on");
    });
    SourceRange range{off->end, (on - 1)->end};
    for (auto at = path.size() > 1 ? SyntaxNode::Iterator(path[1]) : list.begin(); at != list.end(); ++at) {
      const SyntaxNode item = *at;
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
