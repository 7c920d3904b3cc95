// Executing commands.
#include <algorithm>
#include <filesystem>

#include "core/analysis/cost.h"
#include "core/ir/traverse.h"
#include "core/support/system/platform.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "lsp/commands/exporting.h"
#include "lsp/commands/outcomes.h"
#include "lsp/commands/resizing.h"
#include "lsp/graph/graph_page.h"
#include "lsp/handlers/convert.h"
#include "lsp/handlers/offered_commands.h"
#include "lsp/handlers/results.h"
#include "project/files.h"

namespace baton::lsp {
namespace {

/// The command that is to run, with the arguments that it was given.
struct Order {
  const Command& command;
  std::string uri;
  Json function;
  /// The sizes or the opset; the user is asked if this is empty.
  std::string answer;
};

JsonText execute(Request& request, const Order& order);

/// Libraries and models go to `build/TARGET/` beside the source; what is only looked at goes to the scratch
/// folder.
std::string outputPath(Session& session, const Command& command, const Document& document,
                       std::string_view variant = "") {
  if (command.suffix.empty()) return "";
  const std::filesystem::path source = session.workspace.placeOf(document);
  const std::filesystem::path folder = command.isKept()
                                           ? source.parent_path() / "build" / command.target
                                           : std::filesystem::path(session.scratch.folderFor(document.uri()));
  return folder / source.stem().concat(variant).concat(command.suffix);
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

std::map<uint32_t, double> workByLine(const Checked& checked) {
  std::map<uint32_t, double> work;
  Module module;
  try {
    if (!hasErrors(checked.diagnostics)) module = onnx::expandOnnx(checked.module);
  } catch (const ProgramError&) {
    // The command reports the node that cannot run.
  }
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      const std::optional<Cost> cost = node->is<Call>() ? costOf(node->as<Call>()) : std::nullopt;
      if (cost && node->range().known())
        work[checked.file->lineOf(node->range().begin) - 1] += cost->operations;
    }
  }
  return work;
}

Invocation invocationOf(Session& session, const Order& order, Document& document) {
  const Command& command = order.command;
  const CommandTarget target = chooseFunction(document, order.function);
  return {.command = &command,
          .program = session.options.program,
          .source =
              std::make_shared<SourceFile>(session.workspace.placeOf(document), std::string(document.text())),
          .metadata = document.buffer().tail(),
          .weights = document.saved.keptWeights,
          .function = target.name,
          .functionRange = target.nameRange,
          .configMistake = document.configMistake(),
          .workByLine = command.kind == CommandKind::Benchmark ? workByLine(document.checked())
                                                               : std::map<uint32_t, double>(),
          .output = outputPath(session, command, document,
                               command.kind == CommandKind::Export ? ".opset" + order.answer : "")};
}

JsonText startChild(Request& request, const Order& order, Document& document) {
  Session& session = request.session;
  const Command& command = order.command;
  if (session.options.program.empty()) throw Error("{}", missingCompilerMessage(command.title));
  if (!session.peer.settings.trusted)
    throw Error("compiling and running are off, because this workspace is not trusted");
  const Invocation invocation = invocationOf(session, order, document);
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
      strFormat("{} {} {} {}", command.name, document.uri(), document.version(), invocation.function);
  session.jobs.start(
      request.id, std::string(command.title), request.params["workDoneToken"].text(),
      [invocation, finish](Cancellation& cancellation) -> Jobs::Finish {
        return [finish, outcome = invoke(invocation, cancellation)] { return finish(outcome); };
      },
      key);
  request.deferred = true;
  return {};
}

JsonText showGraph(Session& session, const Order& order, Document& document) {
  const std::string output = outputPath(session, order.command, document);
  const GraphOptions options{.function = chooseFunction(document, order.function).name,
                             .measurements = &document.measurements,
                             .weightsPath = document.weightsPath()};
  writeFile(output, graphPage(document.checked(), options));
  return present(session, order.command, {true, strFormat("Wrote {}.", output)}, document.uri(), output);
}

/// Without a menu of the client's own, the user is asked, and the chosen command answers the request.
JsonText offerChoices(Request& request, const Order& order, const std::vector<Choice>& choices) {
  Peer& peer = request.session.peer;
  const CommandTarget target = chooseFunction(request.document(order.uri), order.function);
  const JsonText encoded =
      JsonText::array(choices, [&](const Choice& choice) { return encodeChoice(choice, order.uri, target); });
  if (peer.settings.clientShowsDetails) return JsonText::object({{"choices", encoded}});
  const auto startChosen = [request, order, choices](const Json& response) mutable {
    request.session.peer.guard(request.id, [&] {
      const Json title = response["result"]["title"];
      const auto chosen = std::ranges::find(choices, title.isString() ? title.string() : "", &Choice::title);
      const JsonText result =
          chosen == choices.end()
              ? JsonText()
              : execute(request, {*chosen->command, order.uri, order.function, chosen->answer});
      if (!request.deferred) request.session.peer.connection.reply(request.id, result);
    });
  };
  peer.ask("window/showMessageRequest",
           JsonText::object({{"type", static_cast<int>(MessageType::Info)},
                             {"message", order.command.title},
                             {"actions", encoded}}),
           startChosen);
  request.deferred = true;
  return {};
}

/// For work that the server does itself. Errors are shown at their lines, as a child's are.
JsonText runHere(Session& session, const Order& order, Document& document,
                 FunctionRef<Outcome(const Invocation&)> work) {
  const Invocation invocation = invocationOf(session, order, document);
  std::vector<ErrorElsewhere> errors;
  Outcome outcome;
  try {
    outcome = work(invocation);
  } catch (const ProgramError& error) {
    for (Diagnostic diagnostic : error.diagnostics) {
      if (!diagnostic.range.known()) diagnostic.range = invocation.functionRange;
      if (diagnostic.severity == Severity::Error)
        errors.push_back({invocation.source, std::move(diagnostic)});
    }
    outcome = failure(invocation, errors);
  }
  record(session, document, order.command.kind, std::move(outcome.measurements));
  return present(session, order.command, outcome, order.uri, invocation.output);
}

JsonText exportModel(Request& request, const Order& order, Document& document) {
  if (!order.answer.empty()) {
    return runHere(request.session, order, document, [&](const Invocation& invocation) {
      return exportAt(document, invocation, order.answer);
    });
  }
  std::vector<Choice> choices;
  for (const std::string& opset : writableOpsets())
    choices.push_back({&order.command, "Opset " + opset, opset});
  return offerChoices(request, order, choices);
}

/// The protocol has no way to ask for text, so a question is the result, and the client asks.
JsonText resize(Request& request, const Order& order, Document& document) {
  Peer& peer = request.session.peer;
  if (order.answer.empty()) {
    const std::string sizes = currentSizes(document);
    if (!peer.settings.clientAsksQuestions)
      throw Error("give `{}` the new sizes as its third argument, such as \"{}\"", order.command.name, sizes);
    const JsonText question = JsonText::object(
        {{"prompt", "The new sizes. A name such as batch leaves a size open."}, {"value", sizes}});
    return JsonText::object({{"question", question}});
  }
  return runHere(request.session, order, document, [&](const Invocation&) {
    const Rewrite rewrite = withSizes(document, order.answer);
    const JsonText edit = encodeWorkspaceEdit(document, rewrite.edits, peer.capabilities, rewrite.metadata);
    peer.ask("workspace/applyEdit", JsonText::object({{"label", order.command.action()}, {"edit", edit}}));
    return Outcome{true, strFormat("The inputs are now {}.", order.answer)};
  });
}

JsonText execute(Request& request, const Order& order) {
  Document& document = request.document(order.uri);
  switch (order.command.kind) {
    case CommandKind::Graph:
      return showGraph(request.session, order, document);
    case CommandKind::Menu:
      return offerChoices(request, order,
                          menuChoices(request.session, chooseFunction(document, order.function)));
    case CommandKind::Resize:
      return resize(request, order, document);
    case CommandKind::Export:
      return exportModel(request, order, document);
    default:
      return startChild(request, order, document);
  }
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
  arguments.resize(3);
  const std::string uri = arguments[0].isNull() ? request.session.activeUri : arguments[0].string();
  const Json answer = arguments[2];
  return execute(request, {*command, uri, arguments[1],
                           answer.isNull()     ? ""
                           : answer.isNumber() ? std::to_string(answer.integer())
                                               : answer.string()});
}

void cancelProgress(Request& request) { request.session.jobs.cancelProgress(request.params["token"].text()); }

}  // namespace

void addCommandHandlers(Handlers& handlers) {
  handlers.requests.insert(
      {{"textDocument/codeLens", codeLenses}, {"workspace/executeCommand", executeCommand}});
  handlers.notifications.insert({"window/workDoneProgress/cancel", cancelProgress});
}

}  // namespace baton::lsp
