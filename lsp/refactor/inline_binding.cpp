// Replaces each use of a binding by its value, and removes the binding.
#include <algorithm>

#include "core/analysis/purity.h"
#include "linter/source_editor.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/refactor/refactor.h"

namespace baton::lsp {
namespace {

using enum SyntaxKind;

/// Follows what TVM's parser needs too: `(f(%x)).0`, `(match ...)`.
bool needsParentheses(const Document& document, SyntaxNode value, SourceRange use) {
  if (value.is(Chain) || value.is(Match) || value.is(Block)) return true;
  if (value.is(Call) || value.is(Projection)) return document.text().substr(use.end).starts_with('.');
  if (!value.is(Binary) && !value.is(Unary) && !value.is(If) && !value.is(Function)) return false;
  const SyntaxNode written = document.syntax().nodeWithRange(use);
  const SyntaxNode parent = written ? written.parent() : SyntaxNode();
  return !written || parent.is(Binary) || parent.is(Unary) || parent.is(Projection) ||
         parent.is(Dereference) || parent.is(Match) || (parent.is(Call) && parent.child(0) == written);
}

/// Throws if a name in the value means something else where the value is used.
void checkNoCapture(Document& document, SourceRange value, std::span<const SourceRange> sites) {
  const Checked& checked = document.checked();
  for (const Definition& later : checked.names.definitions) {
    if (later.previous == NameIndex::kNoDefinition || later.kind == NameKind::Graph ||
        later.range.begin < value.end)
      continue;
    const auto isHidden = [&](const NameIndex::Use& use) { return use.definition == later.previous; };
    const auto isInScope = [&](SourceRange site) { return later.scope.contains(site.begin); };
    const std::span<const NameIndex::Use> uses = checked.usesIn(value);
    if (std::any_of(uses.begin(), uses.end(), isHidden) &&
        std::any_of(sites.begin(), sites.end(), isInScope)) {
      throw baton::Error("`{}` means another variable where the binding is used", document.text(later.range));
    }
  }
}

std::vector<TextEdit> inlineBinding(Document& document, SyntaxNode binding,
                                    std::span<const SourceRange> uses) {
  const SyntaxNode value = binding.child(1);
  checkNoCapture(document, value.range(), uses);
  const std::string text(document.text(withAnnotation(value)));
  std::vector<TextEdit> edits{SourceEditor(document.checked()).erase(binding.range())};
  for (const SourceRange use : uses)
    edits.push_back({use, needsParentheses(document, value, use) ? '(' + text + ')' : text});
  return verified(document, std::move(edits));
}

bool holdsGraphBinding(SyntaxNode value) {
  return std::any_of(value.record(), value.record() + value.record()->size,
                     [](const SyntaxRecord& record) { return record.kind == GraphBinding; });
}

}  // namespace

void offerInlining(Document& document, SourceRange range, CodeActions& actions) {
  const Checked& checked = document.checked();
  const Definition* name = checked.definitionAt(range.begin);
  if (!name) {
    const SyntaxNode keyword = document.syntax().pathTo(range.begin).back();
    if (keyword.is(LetBinding)) name = checked.definitionAt(boundName(keyword).range().begin);
  }
  const SyntaxNode binding = name ? document.syntax().nodeWithRange(name->declaration) : SyntaxNode();
  if (!isBinding(binding) || binding.broken()) return;

  const std::vector<SourceRange> uses = checked.usesOf(*name);
  const ExprNode* value = checked.nodeAt(binding.child(1));
  if (!value || uses.empty() || binding.range().contains(uses.front().begin)) return;
  Purity purity(checked.module);
  if (!purity.isPure(value)) return;
  // A pure `%N` that is used once is already that expression in that place.
  const bool keepsProgram = name->kind == NameKind::Graph && uses.size() == 1;
  const bool canMove =
      !usesSharedEffect(checked.names, binding.range(), purity) && !holdsGraphBinding(binding.child(1));
  if (!keepsProgram && !canMove) return;
  actions.push_back({strFormat("Inline `{}`", document.text(name->range)), kInline,
                     [&document, binding, uses] { return inlineBinding(document, binding, uses); }});
}

}  // namespace baton::lsp
