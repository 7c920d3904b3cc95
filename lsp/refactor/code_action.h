// What a fix or a refactoring offers to the editor.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "lsp/documents/document.h"

namespace baton::lsp {

inline constexpr std::string_view kQuickFix = "quickfix", kExtract = "refactor.extract",
                                  kInline = "refactor.inline", kRewrite = "refactor.rewrite",
                                  kFixAll = "source.fixAll.baton", kSource = "source";
inline constexpr std::array kActionKinds{kQuickFix, kExtract, kInline, kRewrite, kFixAll, kSource};

struct CodeAction {
  std::string title;
  std::string_view kind;
  /// Editors ask for actions at each move of the cursor, so the edits are made only when they are wanted.
  /// It refers to the document, which must not have changed.
  std::function<std::vector<TextEdit>()> edits;
  /// What a quick fix mends.
  const Diagnostic* diagnostic = nullptr;
  bool preferred = false;
};
using CodeActions = std::vector<CodeAction>;

}  // namespace baton::lsp
