#include "lsp/handlers/offered_commands.h"

#include "lsp/commands/catalog.h"
#include "lsp/commands/resizing.h"
#include "lsp/handlers/convert.h"
#include "lsp/refactor/code_action.h"

namespace baton::lsp {
namespace {

bool isOffered(const Session& session, const Command& command, const CommandTarget& target) {
  const Settings& settings = session.peer.settings;
  if (command.kind == CommandKind::Resize && !settings.clientAsksQuestions) return false;
  if (command.needsMain()) return target.name == "main";
  return command.kind == CommandKind::Graph || (command.kind != CommandKind::Cancel && settings.trusted);
}

bool isInSignature(const Document& document, const CommandTarget& target, uint32_t offset) {
  const SyntaxNode name = document.syntax().nodeWithRange(target.nameRange);
  const SyntaxNode signature =
      name.is(SyntaxKind::Global) ? name.parent().find(SyntaxKind::Signature) : SyntaxNode();
  return signature && signature.range().contains(offset);
}

}  // namespace

JsonText encodeChoice(const Choice& choice, const std::string& uri, const CommandTarget& target) {
  JsonText arguments = JsonText::array({uri, target.name});
  if (!choice.answer.empty()) arguments.push(choice.answer);
  return JsonText::object(
      {{"title", choice.title}, {"command", choice.command->name}, {"arguments", arguments}});
}

JsonText codeLenses(Request& request) {
  Document& document = request.document();
  JsonText lenses = JsonText::array({});
  if (!request.session.peer.settings.codeLens) return lenses;
  for (const CommandTarget& target : commandTargetsOf(document)) {
    for (const Command& command : allCommands()) {
      if (command.lens.empty() || !isOffered(request.session, command, target)) continue;
      const JsonText lens = encodeChoice({&command, std::string(command.lens)}, document.uri(), target);
      lenses.push(JsonText::object({{"range", encode(document, target.nameRange)}, {"command", lens}}));
    }
  }
  return lenses;
}

std::vector<Choice> menuChoices(const Session& session, const CommandTarget& target) {
  std::vector<Choice> choices;
  for (const Command& command : allCommands()) {
    if (command.lens.empty() && isOffered(session, command, target))
      choices.push_back({&command, std::string(command.title)});
  }
  return choices;
}

void addCommandActions(const Session& session, Document& document, SourceRange range,
                       FunctionRef<bool(std::string_view kind)> isWanted, JsonText& actions) {
  for (const CommandTarget& target : commandTargetsOf(document)) {
    const auto add = [&](std::string_view kind, const Choice& choice) {
      actions.push(JsonText::object({{"title", choice.title},
                                     {"kind", kind},
                                     {"command", encodeChoice(choice, document.uri(), target)}}));
    };
    const bool isOnName =
        document.lines().lineOf(target.nameRange.begin) == document.lines().lineOf(range.begin);
    const bool refactors = isWanted(kRewrite) && target.name == "main" &&
                           (isOnName || isInSignature(document, target, range.begin));
    if (const std::string sizes = refactors ? sizesWithOpenBatch(document) : ""; !sizes.empty())
      add(kRewrite, {findCommand("baton.resize"), "Open the batch size", sizes});
    for (const Command& command : allCommands()) {
      if (!isOffered(session, command, target) || command.kind == CommandKind::Menu) continue;
      if (command.needsMain() ? refactors : isOnName && isWanted(kSource))
        add(command.needsMain() ? kRewrite : kSource, {&command, std::string(command.title)});
    }
  }
}

}  // namespace baton::lsp
