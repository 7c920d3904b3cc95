// Keeping documents in step with the client, and giving it their diagnostics.
#include <filesystem>
#include <utility>

#include "core/support/characters.h"
#include "core/syntax/lexical.h"
#include "lsp/features/diagnostics.h"
#include "lsp/handlers/convert.h"
#include "lsp/handlers/handlers.h"
#include "lsp/protocol/uri.h"
#include "lsp/session/session.h"

namespace baton::lsp {
namespace {

JsonText encodeDiagnostics(Session& session, Document& document) {
  JsonText all = JsonText::array(diagnosticsOf(document, session.peer.settings.lint),
                                 [&](const Diagnostic& diagnostic) { return encode(document, diagnostic); });
  const auto blamed = session.blamed.find(document.path());
  if (blamed == session.blamed.end() || !blamed->second.isOpen) return all;
  for (const std::string& diagnostic : blamed->second.diagnostics) all.push(JsonText::raw(diagnostic));
  return all;
}

void publish(Session& session, const std::string& uri, const JsonText& version, const JsonText& diagnostics) {
  session.peer.connection.notify(
      "textDocument/publishDiagnostics",
      JsonText::object({{"uri", uri}, {"version", version}, {"diagnostics", diagnostics}}));
}

void limitTypes(Session& session) {
  if (session.jobs.isIdle()) session.workspace.limitTypes();
}

void didOpen(Request& request) {
  const Json item = request.params["textDocument"];
  request.session.workspace.open(item["uri"].string(), item["text"].string(), item["version"].integer(),
                                 request.client().encoding);
  request.session.activeUri = item["uri"].string();
}

void didChange(Request& request) {
  Document& document = request.document();
  const Json version = request.params["textDocument"]["version"];
  if (version.isNumber()) document.setVersion(version.integer());
  for (const Json& change : request.params["contentChanges"].items()) {
    if (change["range"].isNull()) {
      document.replace(change["text"].string());
    } else {
      document.edit(decodeRange(change["range"]), change["text"].string());
    }
  }
  limitTypes(request.session);
}

void didClose(Request& request) {
  const std::string uri = request.document().uri();
  request.session.workspace.close(uri);
  limitTypes(request.session);
  if (request.session.published.erase(uri) > 0) publish(request.session, uri, {}, JsonText::array({}));
}

void followConfiguration(Session& session) {
  if (session.workspace.reloadConfigurations()) requestRefresh(session);
}

JsonText pullDiagnostics(Request& request) {
  followConfiguration(request.session);
  Document& document = request.document();
  const std::string resultId = std::to_string(document.revision());
  const Json previous = request.params["previousResultId"];
  if (previous.isString() && previous.string() == resultId) {
    return JsonText::object({{"kind", "unchanged"}, {"resultId", resultId}});
  }
  return JsonText::object(
      {{"kind", "full"}, {"resultId", resultId}, {"items", encodeDiagnostics(request.session, document)}});
}

void pushDiagnostics(Session& session, Document& document) {
  if (session.published[document.uri()] == document.revision() || !session.inbox.empty()) return;
  document.checked();
  if (!session.inbox.empty()) return;
  session.published[document.uri()] = document.revision();
  publish(session, document.uri(), document.version(), encodeDiagnostics(session, document));
}

/// Whether the open file has been edited since the error was found, or shows that error by itself.
bool supersedes(Document& document, const ErrorElsewhere& error) {
  const Diagnostics& own = document.checked().diagnostics;
  const auto programIn = [](std::string_view text) {
    return text.substr(0, findMetadata(text)).substr(markLength(text));
  };
  return programIn(error.file->text()) != programIn(document.text()) ||
         std::any_of(own.begin(), own.end(),
                     [&](const Diagnostic& each) { return isSameFault(each, error.diagnostic); });
}

std::map<std::string, BlamedFile> findBlamedFiles(Session& session) {
  std::map<std::string, BlamedFile> blamed;
  const auto add = [&](const ErrorElsewhere& error) {
    const std::string path = std::filesystem::path(error.file->name()).lexically_normal();
    Document* open = session.workspace.findByPath(path);
    if (stampOf(path) != error.stamp || (open && supersedes(*open, error))) return;
    const LineIndex lines(error.file->text(), session.peer.capabilities.encoding);
    blamed[path].isOpen = open != nullptr;
    blamed[path].diagnostics.emplace(encode(uriOfPath(path), lines, error.diagnostic).str());
  };
  for (const auto& [uri, document] : session.workspace.documents()) {
    if (const std::optional<ErrorElsewhere>& mistake = document.configMistake()) add(*mistake);
    for (const ErrorElsewhere& error : document.measurements.errorsElsewhere) add(error);
  }
  return blamed;
}

/// No client pulls the diagnostics of a file that is not open, so those are always pushed.
void followBlamedFiles(Session& session) {
  const std::map<std::string, BlamedFile> before = std::exchange(session.blamed, findBlamedFiles(session));
  if (before == session.blamed) return;
  const auto show = [&](const std::string& path, const BlamedFile& file,
                        const std::set<std::string>& diagnostics) {
    if (!file.isOpen) publish(session, uriOfPath(path), {}, JsonText::array(diagnostics, JsonText::raw));
    if (Document* open = session.workspace.findByPath(path)) open->touch();
  };
  for (const auto& [path, file] : before) {
    const auto now = session.blamed.find(path);
    if (now == session.blamed.end() || now->second.isOpen) show(path, file, {});
  }
  for (const auto& [path, file] : session.blamed) show(path, file, file.diagnostics);
  requestRefresh(session);
}

}  // namespace

void catchUp(Session& session) {
  if (!session.inbox.empty()) return;
  followConfiguration(session);
  followBlamedFiles(session);
  // A client that pulls would show pushed diagnostics a second time.
  if (session.peer.capabilities.pullsDiagnostics) return;
  for (auto& [uri, document] : session.workspace.documents()) pushDiagnostics(session, document);
}

void requestRefresh(Session& session) {
  Peer& peer = session.peer;
  if (peer.capabilities.refreshesDiagnostics) peer.ask("workspace/diagnostic/refresh", {});
  if (peer.capabilities.refreshesHints) peer.ask("workspace/inlayHint/refresh", {});
}

void addDocumentHandlers(Handlers& handlers) {
  handlers.requests.insert({"textDocument/diagnostic", pullDiagnostics});
  handlers.notifications.insert({
      {"textDocument/didOpen", didOpen},
      {"textDocument/didChange", didChange},
      {"textDocument/didClose", didClose},
  });
}

}  // namespace baton::lsp
