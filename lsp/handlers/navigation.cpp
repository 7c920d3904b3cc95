// Requests that lead from one place to another.
#include "lsp/features/call_hierarchy.h"
#include "lsp/features/references.h"
#include "lsp/features/workspace_symbols.h"
#include "lsp/handlers/convert.h"
#include "lsp/handlers/handlers.h"
#include "lsp/session/session.h"

namespace baton::lsp {
namespace {

JsonText definition(Request& request) {
  const std::optional<SourceRange> found = definitionAt(request.document(), request.offset());
  return found ? JsonText::array({encodeLocation(request.document(), *found)}) : JsonText();
}

JsonText references(Request& request) {
  Document& document = request.document();
  std::vector<Occurrence> found = occurrencesAt(document, request.offset());
  if (!request.params["context"]["includeDeclaration"].flag(/*otherwise=*/true)) {
    std::erase_if(found, [](const Occurrence& each) { return each.isDefinition; });
  }
  return JsonText::array(found, [&](const Occurrence& each) { return encodeLocation(document, each.range); });
}

JsonText highlights(Request& request) {
  constexpr int kRead = 2, kWrite = 3;
  Document& document = request.document();
  return JsonText::array(highlightsAt(document, request.offset()), [&](const Occurrence& each) {
    return JsonText::object(
        {{"range", encode(document, each.range)}, {"kind", each.isDefinition ? kWrite : kRead}});
  });
}

/// A `DocumentSymbol`; with the document's URI added it is a `CallHierarchyItem`.
JsonText encodeEntry(const Document& document, const OutlineEntry& entry) {
  JsonText children = JsonText::array(
      entry.children, [&](const OutlineEntry& child) { return encodeEntry(document, child); });
  return JsonText::object({{"name", entry.name},
                           {"kind", static_cast<int>(entry.kind)},
                           {"detail", onlyIf(!entry.detail.empty(), entry.detail)},
                           {"range", encode(document, entry.range)},
                           {"selectionRange", encode(document, entry.nameRange)},
                           {"children", onlyIf(!entry.children.empty(), std::move(children))}});
}

JsonText encodeSymbol(const WorkspaceSymbol& symbol) {
  return JsonText::object({{"name", symbol.name},
                           {"kind", static_cast<int>(symbol.kind)},
                           {"location", encodeLocation(symbol.uri, symbol.range)}});
}

JsonText documentSymbols(Request& request) {
  Document& document = request.document();
  if (!request.client().nestedSymbols) return JsonText::array(symbolsOf(document), encodeSymbol);
  return JsonText::array(outlineOf(document),
                         [&](const OutlineEntry& entry) { return encodeEntry(document, entry); });
}

JsonText workspaceSymbols(Request& request) {
  Session& session = request.session;
  WorkspaceSymbols open;
  std::set<std::string> openPaths;
  for (auto& [uri, document] : session.workspace.documents()) {
    for (WorkspaceSymbol& symbol : symbolsOf(document)) open.push_back(std::move(symbol));
    openPaths.insert(document.path());
  }
  const auto search = [&index = session.symbolIndex, folders = session.workspace.folders, open, openPaths,
                       query = request.params["query"].string(),
                       encoding = request.client().encoding](Cancellation& cancellation) -> Jobs::Finish {
    WorkspaceSymbols all = index.scan(folders, openPaths, encoding, [&] { return cancellation.requested(); });
    all.insert(all.begin(), open.begin(), open.end());
    return [result = JsonText::array(matching(std::move(all), query), encodeSymbol)] { return result; };
  };
  session.jobs.start(request.id, "", {}, search);
  request.deferred = true;
  return {};
}

JsonText encodeCallItem(const Document& document, const OutlineEntry& function) {
  JsonText item = encodeEntry(document, function);
  item.insert("uri", document.uri());
  return item;
}

JsonText prepareCalls(Request& request) {
  const std::optional<OutlineEntry> function = functionAt(request.document(), request.offset());
  return function ? JsonText::array({encodeCallItem(request.document(), *function)}) : JsonText();
}

JsonText calls(Request& request, std::string_view direction, decltype(callersOf)* find) {
  Document& document = request.document(request.params["item"]["uri"].string());
  return JsonText::array(find(document, request.params["item"]["name"].string()), [&](const CallEdge& edge) {
    const JsonText sites =
        JsonText::array(edge.sites, [&](SourceRange site) { return encode(document, site); });
    return JsonText::object({{direction, encodeCallItem(document, edge.function)}, {"fromRanges", sites}});
  });
}

}  // namespace

void addNavigationHandlers(Handlers& handlers) {
  handlers.requests.insert({
      {"textDocument/definition", definition},
      {"textDocument/references", references},
      {"textDocument/documentHighlight", highlights},
      {"textDocument/documentSymbol", documentSymbols},
      {"workspace/symbol", workspaceSymbols},
      {"textDocument/prepareCallHierarchy", prepareCalls},
      {"callHierarchy/incomingCalls", [](Request& request) { return calls(request, "from", callersOf); }},
      {"callHierarchy/outgoingCalls", [](Request& request) { return calls(request, "to", calleesOf); }},
  });
}

}  // namespace baton::lsp
