// Requests that describe the text: hover, hints, highlighting, folds and selections.
#include "lsp/features/folding.h"
#include "lsp/features/hover.h"
#include "lsp/features/inlay_hints.h"
#include "lsp/features/selection.h"
#include "lsp/features/semantic_tokens.h"
#include "lsp/handlers/convert.h"
#include "lsp/handlers/handlers.h"
#include "lsp/session/session.h"

namespace baton::lsp {
namespace {

JsonText hover(Request& request) {
  Document& document = request.document();
  const std::optional<Hover> found = hoverAt(document, request.offset());
  if (!found) return {};
  return JsonText::object({{"contents", encodeMarkup(found->markdown, request.client())},
                           {"range", encode(document, found->range)}});
}

JsonText inlayHints(Request& request) {
  constexpr int kTypeHint = 1;
  Document& document = request.document();
  if (!request.session.peer.settings.inlayHints) return JsonText::array({});
  return JsonText::array(inlayHintsIn(document, request.range()), [&](const InlayHint& hint) {
    return JsonText::object({{"position", encode(document.lines().position(hint.offset))},
                             {"label", hint.label},
                             {"kind", onlyIf(hint.isType, kTypeHint)},
                             {"paddingLeft", onlyIf(!hint.label.starts_with(':'), true)}});
  });
}

JsonText encodeTokens(Document& document, SourceRange within) {
  JsonText data = JsonText::array({});
  Position previous;
  for (const SemanticToken& token : semanticTokensIn(document, within)) {
    const auto [start, end] = document.lines().range(token.range);
    data.push(start.line - previous.line);
    data.push(start.character - (start.line == previous.line ? previous.character : 0));
    data.push(end.character - start.character);
    data.push(static_cast<int>(token.type));
    data.push(token.modifiers);
    previous = start;
  }
  return JsonText::object({{"data", std::move(data)}});
}

JsonText allTokens(Request& request) { return encodeTokens(request.document(), request.document().whole()); }

JsonText tokensInRange(Request& request) { return encodeTokens(request.document(), request.range()); }

JsonText folds(Request& request) {
  return JsonText::array(foldsOf(request.document()), [](const Fold& fold) {
    return JsonText::object({{"startLine", fold.firstLine},
                             {"endLine", fold.lastLine},
                             {"kind", onlyIf(fold.isComment, "comment")}});
  });
}

JsonText selections(Request& request) {
  Document& document = request.document();
  return JsonText::array(request.params["positions"].items(), [&](const Json& position) {
    JsonText selection;
    for (const SourceRange range :
         selectionsAt(document, document.lines().offset(decodePosition(position)))) {
      selection = JsonText::object({{"range", encode(document, range)}, {"parent", std::move(selection)}});
    }
    return selection;
  });
}

}  // namespace

void addReadingHandlers(Handlers& handlers) {
  handlers.requests.insert({
      {"textDocument/hover", hover},
      {"textDocument/inlayHint", inlayHints},
      {"textDocument/semanticTokens/full", allTokens},
      {"textDocument/semanticTokens/range", tokensInRange},
      {"textDocument/foldingRange", folds},
      {"textDocument/selectionRange", selections},
  });
}

}  // namespace baton::lsp
