// Offering the commands: as code lenses, and as code actions for editors that have no lenses.
#pragma once

#include "lsp/commands/catalog.h"
#include "lsp/features/code_lenses.h"
#include "lsp/handlers/handlers.h"
#include "lsp/session/session.h"

namespace baton::lsp {

/// A command as one entry of a menu.
struct Choice {
  const Command* command = nullptr;
  std::string title;
  /// What the command would otherwise ask for.
  std::string answer;
};

JsonText encodeChoice(const Choice& choice, const std::string& uri, const CommandTarget& target);

JsonText codeLenses(Request& request);

/// The commands that have no lens of their own.
std::vector<Choice> menuChoices(const Session& session, const CommandTarget& target);

/// Adds them to the array if the range starts on the line that names a function. The refactorings among them
/// are also offered on the parameters of `@main`.
void addCommandActions(const Session& session, Document& document, SourceRange range,
                       FunctionRef<bool(std::string_view kind)> isWanted, JsonText& actions);

}  // namespace baton::lsp
