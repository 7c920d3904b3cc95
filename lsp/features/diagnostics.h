// What is shown as wrong with a document.
#pragma once

#include "lsp/documents/document.h"

namespace baton::lsp {

/// Editors slow down on more, and nobody reads them.
constexpr size_t kMaxDiagnostics = 1000;

/// Whether a command has found again what the checker found.
bool isSameFault(const Diagnostic& a, const Diagnostic& b);

/// The checker's diagnostics, the last command's errors and the lint findings. Past the limit the most
/// severe are kept, and a last one says how many are left out.
Diagnostics diagnosticsOf(Document& document, bool lint);

}  // namespace baton::lsp
