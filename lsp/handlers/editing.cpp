// Requests that help to write or change the text.
#include <algorithm>

#include "core/support/error.h"
#include "lsp/features/code_actions.h"
#include "lsp/features/completion.h"
#include "lsp/features/formatting.h"
#include "lsp/features/rename.h"
#include "lsp/features/signature_help.h"
#include "lsp/handlers/convert.h"
#include "lsp/handlers/handlers.h"
#include "lsp/handlers/offered_commands.h"
#include "lsp/session/session.h"

namespace baton::lsp {
namespace {

JsonText completion(Request& request) {
  constexpr int kSnippetFormat = 2;
  const Completions found = completionsAt(request.document(), request.offset());
  const JsonText range = encode(request.document(), found.range);
  int rank = 0;
  JsonText items = JsonText::array(found.items, [&](const Completion& item) {
    const bool isSnippet = request.client().snippets && !item.snippet.empty();
    return JsonText::object({
        {"label", item.label},
        {"kind", static_cast<int>(item.kind)},
        {"detail", onlyIf(!item.detail.empty(), item.detail)},
        {"documentation", onlyIf(!item.documentation.empty(), item.documentation)},
        {"sortText", strFormat("{:04}", rank++)},
        {"filterText", onlyIf(!item.filter.empty(), item.filter)},
        {"insertTextFormat", onlyIf(isSnippet, kSnippetFormat)},
        {"textEdit",
         JsonText::object({{"range", range}, {"newText", isSnippet ? item.snippet : item.label}})},
    });
  });
  return JsonText::object({{"isIncomplete", found.incomplete}, {"items", std::move(items)}});
}

JsonText signatureHelp(Request& request) {
  const std::optional<Signature> found = signatureAt(request.document(), request.offset());
  if (!found) return {};
  const JsonText parameters = JsonText::array(found->parameters, [](const SignatureParameter& parameter) {
    return JsonText::object({{"label", parameter.label}, {"documentation", parameter.documentation}});
  });
  const JsonText signature = JsonText::object(
      {{"label", found->label}, {"documentation", found->documentation}, {"parameters", parameters}});
  return JsonText::object({{"signatures", JsonText::array({signature})},
                           {"activeSignature", 0},
                           {"activeParameter", found->active}});
}

JsonText prepareRename(Request& request) {
  return encode(request.document(), renameRangeAt(request.document(), request.offset()));
}

JsonText rename(Request& request) {
  Document& document = request.document();
  return encodeWorkspaceEdit(
      document, renameAt(document, request.offset(), request.params["newName"].string()), request.client());
}

JsonText formatting(Request& request) {
  Document& document = request.document();
  const std::optional<SourceRange> range =
      request.params.has("range") ? std::optional(request.range()) : std::nullopt;
  return encodeEdits(document, formattingEdits(document, range));
}

/// Kinds form a hierarchy: `refactor` takes in `refactor.inline`.
bool isWanted(std::string_view kind, const std::vector<Json>& only) {
  return only.empty() || std::any_of(only.begin(), only.end(), [&](const Json& wanted) {
           return kind == wanted.string() || kind.starts_with(wanted.string() + '.');
         });
}

/// A client that can ask for the edit later gets what is needed to find the action again.
JsonText encodeAction(const Request& request, const Document& document, const CodeAction& action,
                      const JsonText& data) {
  return JsonText::object({
      {"title", action.title},
      {"kind", action.kind},
      {"diagnostics",
       action.diagnostic ? JsonText::array({encode(document, *action.diagnostic)}) : JsonText()},
      {"isPreferred", onlyIf(action.preferred, true)},
      {"edit", data.isNull() ? encodeWorkspaceEdit(document, action.edits(), request.client()) : JsonText()},
      {"data", data},
  });
}

JsonText codeActions(Request& request) {
  Document& document = request.document();
  const SourceRange range = request.range();
  const std::vector<Json> only = request.params["context"]["only"].items();
  const JsonText data = JsonText::object(
      {{"uri", document.uri()}, {"version", document.version()}, {"begin", range.begin}, {"end", range.end}});
  JsonText result = JsonText::array({});
  for (const CodeAction& action : codeActionsIn(document, range, request.session.peer.settings.lint)) {
    const bool later = request.client().resolvesActions && !action.diagnostic;
    try {
      if (isWanted(action.kind, only))
        result.push(encodeAction(request, document, action, onlyIf(later, data)));
    } catch (const Error&) {
      // A refactoring that turns out to be unsound here is not offered.
    }
  }
  addCommandActions(
      request.session, document, range, [&](std::string_view kind) { return isWanted(kind, only); }, result);
  return result;
}

JsonText resolveAction(Request& request) {
  const Json data = request.params["data"];
  if (data.isNull()) return request.params.text();
  Document& document = request.document(data["uri"].string());
  const uint32_t end = std::min(data["end"].index(), document.whole().end);
  if (data["version"].integer() == document.version()) {
    for (const CodeAction& action : codeActionsIn(document, {std::min(data["begin"].index(), end), end},
                                                  request.session.peer.settings.lint)) {
      if (action.title == request.params["title"].string())
        return encodeAction(request, document, action, {});
    }
  }
  throw Error("the document has changed since this action was offered");
}

}  // namespace

void addEditingHandlers(Handlers& handlers) {
  handlers.requests.insert({
      {"textDocument/completion", completion},
      {"textDocument/signatureHelp", signatureHelp},
      {"textDocument/prepareRename", prepareRename},
      {"textDocument/rename", rename},
      {"textDocument/formatting", formatting},
      {"textDocument/rangeFormatting", formatting},
      {"textDocument/codeAction", codeActions},
      {"codeAction/resolve", resolveAction},
  });
}

}  // namespace baton::lsp
