#include "lsp/documents/syntax_queries.h"

#include <algorithm>

#include "linter/source_editor.h"

namespace baton::lsp {

using enum SyntaxKind;

std::span<const SyntaxRecord> recordsIn(const SyntaxTree& tree, SourceRange range) {
  const std::span<const SyntaxRecord> all = tree.records();
  const auto first = std::partition_point(
      all.begin(), all.end(), [&](const SyntaxRecord& each) { return each.range.begin < range.begin; });
  return {first, std::partition_point(first, all.end(), [&](const SyntaxRecord& each) {
            return each.range.begin <= range.end;
          })};
}

SyntaxNode innermost(std::span<const SyntaxNode> path, SyntaxKind kind) {
  const auto found = std::find_if(path.rbegin(), path.rend(), [&](SyntaxNode node) { return node.is(kind); });
  return found == path.rend() ? SyntaxNode() : *found;
}

SyntaxNode boundName(SyntaxNode node) { return node.is(LetBinding) ? node.child(0).child(0) : node.child(0); }

SyntaxNode withoutParentheses(SyntaxNode expression) {
  while (expression.is(Parenthesized)) expression = expression.child(0);
  return expression;
}

SourceRange withAnnotation(SyntaxNode node) { return baton::withAnnotation(node.tree(), node.range()); }

}  // namespace baton::lsp
