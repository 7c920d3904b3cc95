// Questions about the syntax tree that several features ask.
#pragma once

#include <span>

#include "core/syntax/syntax_tree.h"

namespace baton::lsp {

/// Ranges that only touch also overlap, so a cursor at the end of a word is in it.
inline bool overlaps(SourceRange a, SourceRange b) { return a.begin <= b.end && b.begin <= a.end; }

/// The nodes that start within the range, parents first.
std::span<const SyntaxRecord> recordsIn(const SyntaxTree& tree, SourceRange range);

/// The last node of the path that has the kind, if any.
SyntaxNode innermost(std::span<const SyntaxNode> path, SyntaxKind kind);

/// A `let` or a `%N = ...;`.
inline bool isBinding(SyntaxNode node) {
  return node.is(SyntaxKind::LetBinding) || node.is(SyntaxKind::GraphBinding);
}

/// The `%name` that a binding or a binder introduces.
SyntaxNode boundName(SyntaxNode node);

SyntaxNode withoutParentheses(SyntaxNode expression);

/// The node's range with the `ty=` comment that follows it.
SourceRange withAnnotation(SyntaxNode node);

}  // namespace baton::lsp
