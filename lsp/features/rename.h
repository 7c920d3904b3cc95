// Renaming a variable, function, data type or constructor.
#pragma once

#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

/// The name at the offset. Throws `Error` if there is none that can be renamed.
SourceRange renameRangeAt(Document& document, uint32_t offset);

/// The new name may lack its `%` or `@`. Throws `Error` if it is no name, or would change what any name
/// stands for.
std::vector<TextEdit> renameAt(Document& document, uint32_t offset, std::string_view newName);

}  // namespace baton::lsp
