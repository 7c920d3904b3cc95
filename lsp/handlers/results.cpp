#include "lsp/handlers/results.h"

#include "core/support/strings.h"
#include "lsp/handlers/handlers.h"
#include "lsp/protocol/uri.h"

namespace baton::lsp {
namespace {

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

}  // namespace

JsonText present(Session& session, const Command& command, const Outcome& outcome, const std::string& source,
                 const std::string& output) {
  Peer& peer = session.peer;
  const bool wroteFile = outcome.succeeded && !output.empty();
  const bool isForViewing = wroteFile && !command.isKept();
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
                           {"title", command.action()},
                           {"details", encodeDetails(outcome.details, source)},
                           {"path", onlyIf(wroteFile, output)},
                           {"uri", onlyIf(wroteFile, uriOfPath(output))}});
}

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

}  // namespace baton::lsp
