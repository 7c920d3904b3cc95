// Brings `ty=` comments up to date, or removes them. `span=` names stay either way.
#include <algorithm>
#include <map>

#include "core/syntax/lexical.h"
#include "lsp/refactor/refactor.h"
#include "project/type_comments.h"

namespace baton::lsp {
namespace {

struct TypeComment {
  Annotation parts;
  const ExprNode* node = nullptr;
};

/// By the comment's place. Where several nodes end before a comment, it belongs to the innermost.
std::map<uint32_t, TypeComment> typeComments(Document& document) {
  std::map<uint32_t, TypeComment> comments;
  for (const SyntaxRecord& record : document.syntax().records()) {
    const SyntaxNode written(&document.syntax(), &record);
    if (!written.isExpression() && !written.is(SyntaxKind::Binder)) continue;
    const Annotation parts = annotationAfter(document.text(), record.range.end);
    const ExprNode* node = parts.type.known() ? document.checked().nodeAt(written) : nullptr;
    const auto outer = comments.find(parts.comment.begin);
    const bool isBody = written.is(SyntaxKind::Block) && outer != comments.end();
    if (node && !isBody) comments[parts.comment.begin] = {parts, node};
  }
  return comments;
}

std::vector<TextEdit> refresh(Document& document) {
  const Checked& checked = document.checked();
  std::vector<TextEdit> edits;
  for (const auto& [place, comment] : typeComments(document)) {
    const Type type = comment.node->type();
    if (!isWritable(type) || checked.typeIn(comment.parts.type) == type) continue;
    edits.push_back({comment.parts.type, checked.spell(type)});
  }
  return edits;
}

std::vector<TextEdit> strip(Document& document) {
  // The program that is checked reads the text of this document.
  std::optional<Document> edited;
  return editsStrippingTypes(document.checked(), [&](const std::vector<TextEdit>& edits) -> Program {
    return edited.emplace(document.withEdits(edits)).checked();
  });
}

}  // namespace

void offerTypeComments(Document& document, SourceRange /*range*/, CodeActions& actions) {
  const std::span<const SourceRange> comments = document.syntax().comments();
  const auto holdsType = [&](SourceRange comment) {
    return annotationAfter(document.text(), comment.begin).type.known();
  };
  if (std::none_of(comments.begin(), comments.end(), holdsType)) return;
  actions.push_back({"Refresh all `ty=` comments", kRewrite, [&document] { return refresh(document); }});
  actions.push_back({"Strip all `ty=` comments", kRewrite, [&document] { return strip(document); }});
}

}  // namespace baton::lsp
