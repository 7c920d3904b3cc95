// Bringing a command's outcome back to the editor.
#pragma once

#include "lsp/commands/invocation.h"
#include "lsp/session/session.h"

namespace baton::lsp {

/// Tells the user, and gives the command's result. `source` is the document's URI.
JsonText present(Session& session, const Command& command, const Outcome& outcome, const std::string& source,
                 const std::string& output);

/// Values and times stay with the document until a command of their own kind replaces them.
void record(Session& session, Document& document, CommandKind kind, Measurements found);

}  // namespace baton::lsp
