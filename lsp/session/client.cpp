#include "lsp/session/client.h"

namespace baton::lsp {

ClientCapabilities ClientCapabilities::read(const Json& capabilities) {
  const Json document = capabilities["textDocument"];
  const Json workspace = capabilities["workspace"];
  const Json hoverFormats = document["hover"]["contentFormat"];
  return {
      .encoding =
          capabilities["general"]["positionEncodings"].lists("utf-8") ? Encoding::Utf8 : Encoding::Utf16,
      .pullsDiagnostics = document["diagnostic"].isObject(),
      .refreshesDiagnostics = workspace["diagnostics"]["refreshSupport"].flag(),
      .refreshesHints = workspace["inlayHint"]["refreshSupport"].flag(),
      .markdownHover = hoverFormats.isNull() || hoverFormats.lists("markdown"),
      .snippets = document["completion"]["completionItem"]["snippetSupport"].flag(),
      .nestedSymbols = document["documentSymbol"]["hierarchicalDocumentSymbolSupport"].flag(),
      .resolvesActions = document["codeAction"]["resolveSupport"]["properties"].lists("edit"),
      .versionedEdits = workspace["workspaceEdit"]["documentChanges"].flag(),
      .preparesRename = document["rename"]["prepareSupport"].flag(),
      .showsDocuments = capabilities["window"]["showDocument"]["support"].flag(),
      .showsProgress = capabilities["window"]["workDoneProgress"].flag(),
      .watchesFiles = workspace["didChangeWatchedFiles"]["dynamicRegistration"].flag(),
  };
}

Settings Settings::read(const Json& options) {
  Settings settings{.trusted = options["trusted"].flag(/*otherwise=*/true),
                    .clientShowsResults = options["clientShowsResults"].flag(),
                    .clientShowsDetails = options["clientShowsDetails"].flag(),
                    .clientAsksQuestions = options["clientAsksQuestions"].flag()};
  settings.update(options);
  return settings;
}

void Settings::update(const Json& changed) {
  inlayHints = changed["inlayHints"].flag(inlayHints);
  codeLens = changed["codeLens"].flag(codeLens);
  lint = changed["lint"].flag(lint);
}

}  // namespace baton::lsp
