// Formatting with the project's settings.
#pragma once

#include <optional>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

/// Without a range, for the whole document. There are none for text with syntax errors.
std::vector<TextEdit> formattingEdits(Document& document, std::optional<SourceRange> range);

}  // namespace baton::lsp
