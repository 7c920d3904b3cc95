#include "core/text/read/source_map.h"

#include "core/syntax/lexical.h"
#include "core/text/read/attr_reader.h"

namespace baton {
namespace {

/// What gives a block or parenthesis its value: the first `let`, or else the last expression.
SyntaxNode mentionIn(SyntaxNode node) {
  while (node.is(SyntaxKind::Block) || node.is(SyntaxKind::Chain) || node.is(SyntaxKind::Parenthesized)) {
    if (!node.lastChild()) break;
    node = node.lastChild();
  }
  return node;
}

class SourceMap final : public SourceInfo {
 public:
  SourceMap(std::shared_ptr<const SourceFile> file, std::shared_ptr<const SyntaxTree> syntax,
            std::shared_ptr<const CommentTypes> comments, std::unordered_map<Symbol, Exprs> unusedBindings)
      : file_(std::move(file)),
        syntax_(std::move(syntax)),
        comments_(std::move(comments)),
        unused_(std::move(unusedBindings)) {}

  const std::shared_ptr<const SourceFile>& file() const override { return file_; }

  SourceRange childRange(const ExprNode& node, size_t child) const override {
    const SyntaxNode syntax = syntaxOf(node);
    return rangeOr(syntax ? mentionIn(childSyntax(node, syntax, child)) : syntax, node);
  }

  SourceRange headRange(const ExprNode& node) const override {
    const SyntaxNode syntax = syntaxOf(node);
    if (!syntax) return node.range();
    const uint32_t begin = syntax.range().begin;
    switch (syntax.kind()) {
      case SyntaxKind::Call:
      case SyntaxKind::FunctionDefinition:
      case SyntaxKind::ExternDefinition:
      case SyntaxKind::PrimDefinition:
        return syntax.child(0).range();
      case SyntaxKind::Binary:
        return operatorRange(syntax);
      case SyntaxKind::Function:
      case SyntaxKind::If:
        return {begin, begin + 2};
      case SyntaxKind::LetBinding:
        return {begin, begin + 3};
      case SyntaxKind::Match:
        return {begin, begin + (syntax.text().starts_with("match?") ? 6 : 5)};
      default:
        return node.range();
    }
  }

  SourceRange attrNameRange(const ExprNode& node, std::string_view name) const override {
    const SyntaxNode attribute = attributeOf(node, name);
    return rangeOr(attribute ? attribute.child(0) : attribute, node);
  }

  SourceRange attrValueRange(const ExprNode& node, std::string_view name) const override {
    const SyntaxNode attribute = attributeOf(node, name);
    return rangeOr(attribute ? attribute.child(1) : attribute, node);
  }

  SourceRange annotationRange(const ExprNode& node) const override {
    const SyntaxNode syntax = syntaxOf(node);
    const SyntaxNode holder = !syntax          ? syntax
                              : node.is<Var>() ? binderOf(syntax)
                                               : syntax.find(SyntaxKind::Signature);
    return rangeOr(holder ? holder.annotation() : holder, node);
  }

  Type commentedType(const ExprNode& node) const override {
    return comments_->read(syntax_->text(annotationOf(node).type));
  }

  std::string origin(const ExprNode& node) const override {
    return std::string(syntax_->text(annotationOf(node).origin));
  }

  std::string_view originPosition(const ExprNode& node) const {
    const Annotation annotation = annotationOf(node);
    const std::string_view rest = syntax_->text({annotation.origin.end, annotation.comment.end});
    return annotation.origin.known() ? rest.substr(0, rest.find_first_not_of(":-0123456789")) : "";
  }

  std::string bindingName(const ExprNode& node) const override {
    const SyntaxNode syntax = syntaxOf(node);
    // The name's nodes lie just before the value's, so the search is short for a value that has one.
    constexpr int kMaxDistance = 256;
    const SyntaxRecord* record = syntax ? syntax.record() : syntax_->records().data();
    for (int i = 0; i < kMaxDistance && record != syntax_->records().data(); ++i) {
      const SyntaxNode outer(syntax_.get(), --record);
      if (record + record->size <= syntax.record() || outer.is(SyntaxKind::Parenthesized)) continue;
      if (outer.is(SyntaxKind::GraphBinding)) return nameIn(outer.child(0).text());
      return outer.is(SyntaxKind::LetBinding) ? nameIn(outer.child(0).child(0).text()) : "";
    }
    return {};
  }

  std::span<const Expr> unusedBindings(Symbol global) const override {
    const auto found = unused_.find(global);
    return found == unused_.end() ? std::span<const Expr>() : found->second;
  }

 private:
  SyntaxNode syntaxOf(const ExprNode& node) const {
    return node.range().known() ? syntax_->nodeWithRange(node.range()) : SyntaxNode();
  }

  static SourceRange rangeOr(SyntaxNode syntax, const ExprNode& node) {
    return syntax ? syntax.range() : node.range();
  }

  /// A variable's name is the first child of its binder.
  SyntaxNode binderOf(SyntaxNode name) const {
    const SyntaxNode before =
        name.is(SyntaxKind::Local) ? SyntaxNode(syntax_.get(), name.record() - 1) : SyntaxNode();
    return before.is(SyntaxKind::Binder) ? before : SyntaxNode();
  }

  SourceRange operatorRange(SyntaxNode binary) const {
    const size_t at = skipBlanksAndComments(syntax_->text(), binary.child(0).range().end);
    return {static_cast<uint32_t>(at), static_cast<uint32_t>(at + binary.symbol().size())};
  }

  static SyntaxNode childSyntax(const ExprNode& node, SyntaxNode syntax, size_t child) {
    const bool isLast = child + 1 == node.children().size();
    switch (syntax.kind()) {
      case SyntaxKind::Call: {
        const SyntaxNode argument = syntax.child(child + !node.is<Apply>());
        return argument.is(SyntaxKind::Attribute) ? SyntaxNode() : argument;
      }
      case SyntaxKind::FunctionDefinition:
      case SyntaxKind::Function:
        return isLast ? syntax.lastChild()
                      : syntax.find(SyntaxKind::Signature).find(SyntaxKind::Parameters).child(child);
      case SyntaxKind::LetBinding:
      case SyntaxKind::ExpressionStatement:
        return isLast ? syntax.parent().lastChild() : child == 0 ? syntax.child(0) : syntax.lastChild();
      case SyntaxKind::Match:
        return child == 0 ? syntax.child(0) : armSyntax(node, syntax.child(1), child);
      case SyntaxKind::File:
        return isLast ? syntax.lastChild() : SyntaxNode();
      default:
        return syntax.child(child);
    }
  }

  static SyntaxNode armSyntax(const ExprNode& node, SyntaxNode arms, size_t child) {
    if (!node.is<Match>()) return {};
    SyntaxNode::Iterator written = arms.begin();
    for (const Match::Arm& arm : node.as<Match>().arms) {
      if (written == arms.end()) break;
      if (child <= arm.firstChild + arm.varCount)
        return (*written).child(child == arm.firstChild + arm.varCount);
      ++written;
    }
    return {};
  }

  SyntaxNode attributeOf(const ExprNode& node, std::string_view name) const {
    SyntaxNode list = syntaxOf(node);
    if (!list) return {};
    if (const SyntaxNode signature = list.find(SyntaxKind::Signature))
      list = signature.find(SyntaxKind::Parameters);
    SyntaxNode found;
    for (const SyntaxNode item : list) {
      if (item.is(SyntaxKind::Attribute) && attributeName(item).str() == name) found = item;
    }
    return found;
  }

  Annotation annotationOf(const ExprNode& node) const {
    uint32_t end = node.range().end;
    if (end == 0 || syntax_->comments().empty() || node.is<Let>()) return {};
    if (node.is<Var>()) {
      const SyntaxNode binder = binderOf(syntaxOf(node));
      if (!binder) return {};
      end = binder.range().end;
    }
    return annotationAfter(syntax_->text(), end);
  }

  std::shared_ptr<const SourceFile> file_;
  std::shared_ptr<const SyntaxTree> syntax_;
  std::shared_ptr<const CommentTypes> comments_;
  std::unordered_map<Symbol, Exprs> unused_;
};

}  // namespace

std::shared_ptr<const SourceInfo> makeSourceMap(std::shared_ptr<const SourceFile> file,
                                                std::shared_ptr<const SyntaxTree> syntax,
                                                std::shared_ptr<const CommentTypes> comments,
                                                std::unordered_map<Symbol, Exprs> unusedBindings) {
  return std::make_shared<SourceMap>(std::move(file), std::move(syntax), std::move(comments),
                                     std::move(unusedBindings));
}

std::string_view originPosition(const SourceInfo& source, const ExprNode& node) {
  const auto* map = dynamic_cast<const SourceMap*>(&source);
  const std::string_view position = map ? map->originPosition(node) : "";
  return position.empty() ? ":0:0" : position;
}

}  // namespace baton
