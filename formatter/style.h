// The style: where each form of the syntax takes blanks, and where its lines may break.
#pragma once

#include "core/syntax/syntax_tree.h"
#include "formatter/layout.h"

namespace baton::formatter {

/// The tree must be free of syntax errors. An anchor follows each item of the file and of its blocks. The
/// `wholeLines`, which are in order, get no line breaks.
void layOut(const SyntaxTree& tree, std::span<const SourceRange> wholeLines, Layout& layout);

}  // namespace baton::formatter
