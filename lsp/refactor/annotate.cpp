// Writes inferred types into the text.
#include "lsp/features/syntax_queries.h"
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

void offerWithin(Document& document, SyntaxNode scope, std::string title, CodeActions& actions) {
  const Checked& checked = document.checked();
  std::vector<std::pair<SyntaxNode, Type>> places;
  for (const SyntaxRecord& record : std::span(scope.record(), scope.record()->size)) {
    const SyntaxNode node(&document.syntax(), &record);
    if (const Type type = missingType(checked, node)) places.emplace_back(node, type);
  }
  if (places.empty()) return;
  actions.push_back(
      {std::move(title), kRewrite, [&document, &checked, places = std::move(places)] {
         std::vector<TextEdit> edits;
         for (const auto& [node, type] : places) {
           const uint32_t end = node.range().end;
           edits.push_back({{end, end}, (node.is(SyntaxKind::Binder) ? ": " : " -> ") + checked.spell(type)});
         }
         return verified(document, std::move(edits));
       }});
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
