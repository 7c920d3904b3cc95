// Offering the commands: as code lenses, and as code actions for editors that have no lenses.
#pragma once

#include "lsp/features/code_lenses.h"
#include "lsp/handlers/handlers.h"
#include "lsp/session/session.h"

namespace baton::lsp {

JsonText codeLenses(Request& request);

/// The commands that have no lens of their own.
JsonText menuChoices(const Document& document, const CommandTarget& target);

/// Adds them to the array if the range starts on the line that names a function.
void addCommandActions(const Session& session, Document& document, SourceRange range, JsonText& actions);

}  // namespace baton::lsp
