// Brings `ty=` comments up to date, or removes them. `span=` names stay either way.
#include <algorithm>
#include <map>

#include "core/syntax/lexical.h"
#include "lsp/refactor/refactor.h"

namespace baton::lsp {
namespace {

struct TypeComment {
  Annotation parts;
  SyntaxNode written;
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
    if (node && !isBody) comments[parts.comment.begin] = {parts, written, node};
  }
  return comments;
}

/// Whether the checker has nothing but the comment to tell it the type.
bool isOnlySource(const Document& document, const TypeComment& comment) {
  const ExprNode& node = *comment.node;
  if (comment.written.is(SyntaxKind::Meta)) return document.buffer().tail()->empty();
  // Before 0.9, TVM printed 64-bit scalars like 32-bit ones.
  if (comment.written.is(SyntaxKind::Number)) {
    return comment.written.text().find_first_of("if") == std::string_view::npos &&
           node.type() != Type::scalar(kInt32);
  }
  if (const Call* call = node.tryAs<Call>()) {
    const auto isForeign = [&](const Attr& attr) {
      return !call->op->findAttr(attr.name.str()) || attr.value.kind() == AttrValue::Kind::Opaque;
    };
    return call->op->unknown || std::any_of(call->attrs.begin(), call->attrs.end(), isForeign);
  }
  return false;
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
  const std::string_view text = document.text();
  std::vector<TextEdit> edits;
  for (const auto& [place, comment] : typeComments(document)) {
    if (isOnlySource(document, comment)) continue;
    const Annotation& parts = comment.parts;
    if (parts.comment.contains(parts.origin.begin)) {
      edits.push_back({{static_cast<uint32_t>(text.rfind("ty=", parts.type.begin)), parts.type.end + 1}, ""});
    } else {
      edits.push_back(
          {{static_cast<uint32_t>(text.find_last_not_of(" \t", place - 1) + 1), parts.comment.end}, ""});
    }
  }
  return verified(document, std::move(edits));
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
