// Fixes and refactorings.
#pragma once

#include "lsp/refactor/code_action.h"

namespace baton::lsp {

CodeActions codeActionsIn(Document& document, SourceRange range, bool lint);

}  // namespace baton::lsp
