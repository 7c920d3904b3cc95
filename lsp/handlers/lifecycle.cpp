// Starting and stopping, and changes of settings and folders.
#include "lsp/commands/catalog.h"
#include "lsp/features/code_actions.h"
#include "lsp/features/semantic_tokens.h"
#include "lsp/handlers/handlers.h"
#include "lsp/protocol/uri.h"
#include "lsp/session/session.h"

namespace baton::lsp {
namespace {

JsonText strings(std::span<const std::string_view> texts) {
  return JsonText::array(texts, [](std::string_view text) { return text; });
}

JsonText capabilities(const ClientCapabilities& client) {
  constexpr int kIncrementalSync = 2;
  const JsonText legend =
      JsonText::object({{"tokenTypes", strings(kTokenTypes)}, {"tokenModifiers", strings(kTokenModifiers)}});
  const JsonText commands =
      JsonText::array(allCommands(), [](const Command& command) { return command.name; });
  const JsonText folders = JsonText::object({{"supported", true}, {"changeNotifications", true}});
  return JsonText::object({
      {"positionEncoding", client.encoding == Encoding::Utf8 ? "utf-8" : "utf-16"},
      {"textDocumentSync", JsonText::object({{"openClose", true}, {"change", kIncrementalSync}})},
      {"diagnosticProvider",
       JsonText::object({{"interFileDependencies", false}, {"workspaceDiagnostics", false}})},
      {"hoverProvider", true},
      {"inlayHintProvider", true},
      {"completionProvider",
       JsonText::object({{"triggerCharacters", JsonText::array({"%", "@", ".", "\""})}})},
      {"signatureHelpProvider", JsonText::object({{"triggerCharacters", JsonText::array({"(", ","})},
                                                  {"retriggerCharacters", JsonText::array({"=", ")"})}})},
      {"definitionProvider", true},
      {"referencesProvider", true},
      {"documentHighlightProvider", true},
      {"renameProvider",
       client.preparesRename ? JsonText::object({{"prepareProvider", true}}) : JsonText(true)},
      {"documentSymbolProvider", true},
      {"workspaceSymbolProvider", true},
      {"callHierarchyProvider", true},
      {"foldingRangeProvider", true},
      {"selectionRangeProvider", true},
      {"semanticTokensProvider", JsonText::object({{"legend", legend}, {"full", true}, {"range", true}})},
      {"documentFormattingProvider", true},
      {"documentRangeFormattingProvider", true},
      {"codeActionProvider",
       JsonText::object({{"codeActionKinds", strings(kActionKinds)}, {"resolveProvider", true}})},
      {"codeLensProvider", JsonText::object({{"resolveProvider", false}})},
      {"executeCommandProvider", JsonText::object({{"commands", commands}, {"workDoneProgress", true}})},
      {"workspace", JsonText::object({{"workspaceFolders", folders}})},
  });
}

void addFolders(Workspace& workspace, const Json& folders) {
  for (const Json& folder : folders.items()) workspace.folders.insert(pathOfUri(folder["uri"].string()));
}

JsonText initialize(Request& request) {
  Session& session = request.session;
  addFolders(session.workspace, request.params["workspaceFolders"]);
  if (session.workspace.folders.empty() && request.params["rootUri"].isString()) {
    session.workspace.folders.insert(pathOfUri(request.params["rootUri"].string()));
  }
  session.peer.capabilities = ClientCapabilities::read(request.params["capabilities"]);
  session.peer.settings = Settings::read(request.params["initializationOptions"]);
  // Helix opens documents on request, but does not say so among its capabilities.
  session.peer.capabilities.showsDocuments |= request.params["initializationOptions"]["showDocument"].flag();
  if (const Json editor = request.params["processId"]; editor.isNumber())
    session.editor.watch(editor.integer());
  session.stage = Stage::Running;
  return JsonText::object({
      {"capabilities", capabilities(request.client())},
      {"serverInfo", JsonText::object({{"name", "baton"}, {"version", session.options.version}})},
  });
}

/// The notification that follows needs no handler: any message makes the server look at the file again.
void watchConfiguration(Request& request) {
  if (!request.client().watchesFiles) return;
  const JsonText watchers = JsonText::array({JsonText::object({{"globPattern", "**/baton.toml"}})});
  const JsonText registration =
      JsonText::object({{"id", "baton.toml"},
                        {"method", "workspace/didChangeWatchedFiles"},
                        {"registerOptions", JsonText::object({{"watchers", watchers}})}});
  request.session.peer.ask("client/registerCapability",
                           JsonText::object({{"registrations", JsonText::array({registration})}}));
}

JsonText shutdown(Request& request) {
  request.session.jobs.cancelAll();
  request.session.stage = Stage::ShutDown;
  return {};
}

void changeSettings(Request& request) {
  request.session.peer.settings.update(request.params["settings"]["baton"]);
  for (auto& [uri, document] : request.session.workspace.documents()) document.touch();
  requestRefresh(request.session);
}

void changeFolders(Request& request) {
  Workspace& workspace = request.session.workspace;
  for (const Json& folder : request.params["event"]["removed"].items()) {
    workspace.folders.erase(pathOfUri(folder["uri"].string()));
  }
  addFolders(workspace, request.params["event"]["added"]);
}

}  // namespace

void addLifecycleHandlers(Handlers& handlers) {
  handlers.requests.insert({{"initialize", initialize}, {"shutdown", shutdown}});
  handlers.notifications.insert({
      {"initialized", watchConfiguration},
      {"workspace/didChangeConfiguration", changeSettings},
      {"workspace/didChangeWorkspaceFolders", changeFolders},
  });
}

}  // namespace baton::lsp
