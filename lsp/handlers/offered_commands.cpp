#include "lsp/handlers/offered_commands.h"

#include "lsp/commands/catalog.h"
#include "lsp/handlers/convert.h"

namespace baton::lsp {
namespace {

bool isOffered(const Session& session, const Command& command) {
  return command.kind == CommandKind::Graph ||
         (command.kind != CommandKind::Cancel && session.peer.settings.trusted);
}

JsonText encodeCommand(const Command& command, std::string_view title, const Document& document,
                       const CommandTarget& target) {
  return JsonText::object({{"title", title},
                           {"command", command.name},
                           {"arguments", JsonText::array({document.uri(), target.name})}});
}

}  // namespace

JsonText codeLenses(Request& request) {
  Document& document = request.document();
  JsonText lenses = JsonText::array({});
  if (!request.session.peer.settings.codeLens) return lenses;
  for (const CommandTarget& target : commandTargetsOf(document)) {
    for (const Command& command : allCommands()) {
      if (command.lens.empty() || !isOffered(request.session, command)) continue;
      lenses.push(JsonText::object({{"range", encode(document, target.nameRange)},
                                    {"command", encodeCommand(command, command.lens, document, target)}}));
    }
  }
  return lenses;
}

JsonText menuChoices(const Document& document, const CommandTarget& target) {
  JsonText choices = JsonText::array({});
  for (const Command& command : allCommands()) {
    if (command.compiles() && command.lens.empty())
      choices.push(encodeCommand(command, command.title, document, target));
  }
  return choices;
}

void addCommandActions(const Session& session, Document& document, SourceRange range, JsonText& actions) {
  for (const CommandTarget& target : commandTargetsOf(document)) {
    if (document.lines().lineOf(target.nameRange.begin) != document.lines().lineOf(range.begin)) continue;
    for (const Command& command : allCommands()) {
      if (!isOffered(session, command) || command.kind == CommandKind::Menu) continue;
      actions.push(JsonText::object({{"title", command.title},
                                     {"kind", "source"},
                                     {"command", encodeCommand(command, command.title, document, target)}}));
    }
  }
}

}  // namespace baton::lsp
