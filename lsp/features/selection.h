// Growing a selection along the syntax.
#pragma once

#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

/// The distinct ranges around the offset, outermost first. Never empty.
std::vector<SourceRange> selectionsAt(Document& document, uint32_t offset);

}  // namespace baton::lsp
