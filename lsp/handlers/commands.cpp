// Executing commands, and bringing their results back to the editor.
#include <filesystem>

#include "core/analysis/cost.h"
#include "core/ir/traverse.h"
#include "core/support/system/platform.h"
#include "lsp/commands/invocation.h"
#include "lsp/graph/graph_page.h"
#include "lsp/handlers/offered_commands.h"
#include "lsp/protocol/uri.h"
#include "project/files.h"

namespace baton::lsp {
namespace {

/// Libraries go to `build/TARGET/` beside the source; what is only looked at goes to the scratch folder.
std::string outputPath(Session& session, const Command& command, const Document& document) {
  if (command.suffix.empty()) return "";
  const std::filesystem::path source = session.workspace.placeOf(document);
  const std::filesystem::path folder = command.kind == CommandKind::Compile
                                           ? source.parent_path() / "build" / command.target
                                           : std::filesystem::path(session.scratch.folderFor(document.uri()));
  return folder / source.stem().concat(command.suffix);
}

/// The function of that name; without a name, `@main` or else the first.
CommandTarget chooseFunction(Document& document, const Json& name) {
  const std::vector<CommandTarget> targets = commandTargetsOf(document);
  const std::string wanted = name.isNull() ? "main" : name.string().substr(name.string().starts_with('@'));
  for (const CommandTarget& target : targets) {
    if (target.name == wanted) return target;
  }
  return name.isNull() && !targets.empty() ? targets.front() : CommandTarget{wanted};
}

JsonText encodeDetails(const std::vector<DetailList>& details, const std::string& source) {
  return JsonText::array(details, [&](const DetailList& list) {
    const JsonText items = JsonText::array(list.items, [&](const Detail& item) {
      return JsonText::object(
          {{"label", item.label},
           {"note", item.note},
           {"uri", onlyIf(item.line.has_value(), item.path.empty() ? source : uriOfPath(item.path))},
           {"line", item.line ? JsonText(*item.line) : JsonText()}});
    });
    return JsonText::object({{"title", list.title}, {"items", items}});
  });
}

/// A message soon goes, but editors keep the log.
std::string logText(const Outcome& outcome) {
  std::string text = outcome.message;
  for (const DetailList& list : outcome.details) {
    text += strFormat("\n{}:", list.title);
    for (const Detail& item : list.items) text += strFormat("\n  {}  {}", item.label, item.note);
  }
  return text;
}

/// Tells the user, and gives the command's result.
JsonText present(Session& session, const Command& command, const Outcome& outcome, const std::string& source,
                 const std::string& output) {
  Peer& peer = session.peer;
  const bool wroteFile = outcome.succeeded && !output.empty();
  const bool isForViewing = wroteFile && command.kind != CommandKind::Compile;
  const bool clientShows = isForViewing && peer.settings.clientShowsResults;
  if (isForViewing && !clientShows && peer.capabilities.showsDocuments) {
    peer.ask("window/showDocument", JsonText::object({{"uri", uriOfPath(output)},
                                                      {"external", command.kind == CommandKind::Graph},
                                                      {"takeFocus", true}}));
  } else if (!clientShows && !peer.settings.clientShowsDetails) {
    if (!outcome.details.empty()) peer.connection.log(MessageType::Info, logText(outcome));
    peer.connection.show(outcome.succeeded ? MessageType::Info : MessageType::Error, outcome.message);
  }
  return JsonText::object({{"success", outcome.succeeded},
                           {"message", outcome.message},
                           {"source", source},
                           {"title", command.title},
                           {"details", encodeDetails(outcome.details, source)},
                           {"path", onlyIf(wroteFile, output)},
                           {"uri", onlyIf(wroteFile, uriOfPath(output))}});
}

/// Values and times stay until a command of their own kind replaces them.
void record(Session& session, Document& document, CommandKind kind, Measurements found) {
  Measurements& kept = document.measurements;
  kept.errors = std::move(found.errors);
  kept.errorsElsewhere = std::move(found.errorsElsewhere);
  if (kind == CommandKind::Run) {
    kept.values = std::move(found.values);
    kept.valuesAreFromRandomInputs = found.valuesAreFromRandomInputs;
  }
  if (kind == CommandKind::Benchmark) kept.kernels = std::move(found.kernels);
  document.touch();
  requestRefresh(session);
}

std::map<uint32_t, double> workByLine(const Checked& checked) {
  std::map<uint32_t, double> work;
  for (const GlobalDef& global : checked.module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      const std::optional<Cost> cost = node->is<Call>() ? costOf(node->as<Call>()) : std::nullopt;
      if (cost) work[checked.file->lineOf(node->range().begin) - 1] += cost->operations;
    }
  }
  return work;
}

void startChild(Request& request, const Command& command, Document& document, const Json& function) {
  Session& session = request.session;
  if (session.options.program.empty()) throw Error("{}", missingCompilerMessage(command.title));
  if (!session.peer.settings.trusted)
    throw Error("compiling and running are off, because this workspace is not trusted");
  const CommandTarget target = chooseFunction(document, function);
  const Invocation invocation{
      .command = &command,
      .program = session.options.program,
      .source =
          std::make_shared<SourceFile>(session.workspace.placeOf(document), std::string(document.text())),
      .metadata = document.buffer().tail(),
      .function = target.name,
      .functionRange = target.nameRange,
      .configMistake = document.configMistake(),
      .workByLine = command.kind == CommandKind::Benchmark ? workByLine(document.checked())
                                                           : std::map<uint32_t, double>(),
      .output = outputPath(session, command, document)};
  const auto finish = [&session, invocation, uri = document.uri()](Outcome outcome) {
    Document* current = session.workspace.find(uri);
    if (current && current->text() == invocation.source->text() &&
        current->buffer().tail() == invocation.metadata) {
      record(session, *current, invocation.command->kind, std::move(outcome.measurements));
    } else {
      outcome.message += " The text has changed since the command started.";
    }
    return present(session, *invocation.command, outcome, uri, invocation.output);
  };
  // A double click asks twice for the same thing.
  const std::string key =
      strFormat("{} {} {} {}", command.name, document.uri(), document.version(), target.name);
  session.jobs.start(
      request.id, std::string(command.title), request.params["workDoneToken"].text(),
      [invocation, finish](Cancellation& cancellation) -> Jobs::Finish {
        return [finish, outcome = invoke(invocation, cancellation)] { return finish(outcome); };
      },
      key);
  request.deferred = true;
}

JsonText showGraph(Session& session, const Command& command, Document& document, const Json& function) {
  const std::string output = outputPath(session, command, document);
  const GraphOptions options{.function = chooseFunction(document, function).name,
                             .measurements = &document.measurements};
  writeFile(output, graphPage(document.checked(), options));
  return present(session, command, {true, strFormat("Wrote {}.", output)}, document.uri(), output);
}

/// Without a menu of the client's own, the user is asked, and the chosen command answers the request.
JsonText showMenu(Request& request, const Command& menu, Document& document, const Json& function) {
  Peer& peer = request.session.peer;
  const JsonText choices = menuChoices(document, chooseFunction(document, function));
  if (peer.settings.clientShowsDetails) return JsonText::object({{"choices", choices}});
  const auto startChosen = [request, uri = document.uri(), function](const Json& response) mutable {
    request.session.peer.guard(request.id, [&] {
      const Json title = response["result"]["title"];
      for (const Command& command : allCommands()) {
        if (command.compiles() && title.isString() && command.title == title.string())
          return startChild(request, command, request.document(uri), function);
      }
      request.session.peer.connection.reply(request.id, {});
    });
  };
  peer.ask(
      "window/showMessageRequest",
      JsonText::object(
          {{"type", static_cast<int>(MessageType::Info)}, {"message", menu.title}, {"actions", choices}}),
      startChosen);
  request.deferred = true;
  return {};
}

JsonText executeCommand(Request& request) {
  const std::string& name = request.params["command"].string();
  const Command* command = findCommand(name);
  if (!command) throw RpcError(RpcCode::InvalidParams, strFormat("there is no command `{}`", name));
  if (command->kind == CommandKind::Cancel) {
    request.session.jobs.cancelAll();
    return {};
  }
  std::vector<Json> arguments = request.params["arguments"].items();
  arguments.resize(2);
  Document& document =
      request.document(arguments[0].isNull() ? request.session.activeUri : arguments[0].string());
  if (command->kind == CommandKind::Graph)
    return showGraph(request.session, *command, document, arguments[1]);
  if (command->kind == CommandKind::Menu) return showMenu(request, *command, document, arguments[1]);
  startChild(request, *command, document, arguments[1]);
  return {};
}

void cancelProgress(Request& request) { request.session.jobs.cancelProgress(request.params["token"].text()); }

}  // namespace

void addCommandHandlers(Handlers& handlers) {
  handlers.requests.insert(
      {{"textDocument/codeLens", codeLenses}, {"workspace/executeCommand", executeCommand}});
  handlers.notifications.insert({"window/workDoneProgress/cancel", cancelProgress});
}

}  // namespace baton::lsp
