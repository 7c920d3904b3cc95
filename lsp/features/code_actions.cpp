#include "lsp/features/code_actions.h"

#include <cctype>

#include "core/support/edits.h"
#include "linter/lint.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/refactor/refactor.h"

namespace baton::lsp {
namespace {

constexpr size_t kMaxQuickFixes = 50;

/// What `baton lint --fix` would do.
std::vector<TextEdit> fixAll(Document& document) {
  const std::string& metadata = *document.buffer().tail();
  auto file = std::make_shared<SourceFile>(document.path(), std::string(document.text()) + metadata);
  const Fixed fixed =
      fixProgram(checkProgram(std::move(file), {.config = document.checked().config, .indexNames = true}));
  if (fixed.count == 0) throw Error("no fix can be applied safely");
  return {editBetween(document.text(), fixed.program.syntax->text())};
}

}  // namespace

CodeActions codeActionsIn(Document& document, SourceRange range, bool lint) {
  CodeActions actions;
  bool hasSafeFix = false;
  for (const Diagnostic& diagnostic : document.diagnostics(lint)) {
    for (const Fix& fix : diagnostic.fixes) {
      hasSafeFix |= fix.safe;
      if (!overlaps(diagnostic.range, range) || actions.size() == kMaxQuickFixes) continue;
      std::string title = fix.title;
      if (!title.empty()) title[0] = std::toupper(static_cast<unsigned char>(title[0]));
      actions.push_back({title, kQuickFix, [&fix] { return fix.edits; }, &diagnostic, fix.safe});
    }
  }
  if (lint && hasSafeFix)
    actions.push_back({"Apply all safe fixes", kFixAll, [&document] { return fixAll(document); }});
  for (const auto offer :
       {offerExtraction, offerInlining, offerAnnotations, offerCuts, offerRenumbering, offerTypeComments}) {
    offer(document, range, actions);
  }
  return actions;
}

}  // namespace baton::lsp
