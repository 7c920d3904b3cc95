// Keeps parameters bound to their tensors through a rename.
#pragma once

#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

/// If the edits rename a parameter away from its key in the project's tensor files, adds one that writes the
/// key in the parameter's `span=` comment, by which it is also found. Throws `Error` if a parameter would
/// still lose its tensor.
void keepWeightBound(Document& document, const Definition& parameter, std::vector<TextEdit>& edits);

}  // namespace baton::lsp
