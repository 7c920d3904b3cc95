// Writes inferred types into the text.
#include <algorithm>

#include "linter/source_editor.h"
#include "lsp/documents/syntax_queries.h"
#include "lsp/refactor/refactor.h"

namespace baton::lsp {
namespace {

/// The type that a binder or a signature lacks, if it is known.
Type missingType(const Checked& checked, SyntaxNode node) {
  if (!(node.is(SyntaxKind::Binder) || node.is(SyntaxKind::Signature)) || node.annotation() || node.broken())
    return {};
  // A signature comes just after its `fn` or its name, so the parent is near.
  Type type = checked.typeAt(node.is(SyntaxKind::Binder) ? node : node.parent());
  if (node.is(SyntaxKind::Signature)) type = type.is(TypeKind::Function) ? type.result() : Type();
  return isWritable(type) ? type : Type();
}

std::span<const SyntaxRecord> recordsUnder(SyntaxNode scope) {
  return {scope.record(), scope.record()->size};
}

std::vector<TextEdit> annotate(Document& document, SyntaxNode scope) {
  const Checked& checked = document.checked();
  std::vector<TextEdit> edits;
  for (const SyntaxRecord& record : recordsUnder(scope)) {
    const Type type = missingType(checked, {&document.syntax(), &record});
    if (type)
      edits.push_back(insertion(record.range.end,
                                (record.kind == SyntaxKind::Binder ? ": " : " -> ") + checked.spell(type)));
  }
  return verified(document, std::move(edits));
}

void offerWithin(Document& document, SyntaxNode scope, std::string title, CodeActions& actions) {
  const Checked& checked = document.checked();
  const auto lacksType = [&](const SyntaxRecord& record) {
    return static_cast<bool>(missingType(checked, {&document.syntax(), &record}));
  };
  const std::span<const SyntaxRecord> records = recordsUnder(scope);
  if (std::any_of(records.begin(), records.end(), lacksType))
    actions.push_back({std::move(title), kRewrite, [&document, scope] { return annotate(document, scope); }});
}

}  // namespace

void offerAnnotations(Document& document, SourceRange range, CodeActions& actions) {
  const std::vector<SyntaxNode> path = document.syntax().pathTo(range.begin);
  if (const SyntaxNode binder = innermost(path, SyntaxKind::Binder)) {
    offerWithin(document, binder, strFormat("Add type annotation to `{}`", binder.child(0).text()), actions);
  }
  if (const SyntaxNode function = innermost(path, SyntaxKind::FunctionDefinition)) {
    offerWithin(document, function, strFormat("Add type annotations to `{}`", function.child(0).text()),
                actions);
  } else {
    offerWithin(document, path.front(), "Add type annotations to the file", actions);
  }
}

}  // namespace baton::lsp
