// Keeping documents in step with the client, and giving it their diagnostics.
#include "lsp/features/diagnostics.h"
#include "lsp/handlers/convert.h"
#include "lsp/handlers/handlers.h"
#include "lsp/session/session.h"

namespace baton::lsp {
namespace {

JsonText encodeDiagnostics(Session& session, Document& document) {
  return JsonText::array(diagnosticsOf(document, session.peer.settings.lint),
                         [&](const Diagnostic& diagnostic) { return encode(document, diagnostic); });
}

void publish(Session& session, const std::string& uri, const JsonText& version, const JsonText& diagnostics) {
  session.peer.connection.notify(
      "textDocument/publishDiagnostics",
      JsonText::object({{"uri", uri}, {"version", version}, {"diagnostics", diagnostics}}));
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
}

void didClose(Request& request) {
  const std::string uri = request.document().uri();
  request.session.workspace.close(uri);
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

}  // namespace

void catchUp(Session& session) {
  if (!session.inbox.empty()) return;
  followConfiguration(session);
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
