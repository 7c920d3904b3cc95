// Writing a document as an ONNX file. It needs no compiler, so the server does it itself.
#pragma once

#include <string>
#include <vector>

#include "lsp/commands/invocation.h"
#include "lsp/documents/document.h"

namespace baton::lsp {

/// The opsets that can be written, the newest first.
std::vector<std::string> writableOpsets();

/// Writes the invocation's output. Throws as `exportProgram` does.
Outcome exportAt(Document& document, const Invocation& invocation, const std::string& opset);

}  // namespace baton::lsp
