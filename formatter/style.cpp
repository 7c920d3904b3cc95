#include "formatter/style.h"

#include <utility>

#include "core/syntax/lexical.h"
#include "formatter/suppression.h"
#include "formatter/token_writer.h"

namespace baton::formatter {
namespace {

using enum SyntaxKind;
using Iterator = SyntaxNode::Iterator;

enum class ListStyle : uint8_t {
  Breaking,     ///< On one line, or one item a line with a trailing comma.
  KeepsCommas,  ///< The same where a trailing comma has a meaning, or where TVM refuses one.
  Filling,      ///< On one line, or as many items a line as fit.
  Flat,         ///< Always on one line.
  Tall,         ///< Always one item a line.
};

int levelOf(SyntaxNode binary) {
  constexpr std::string_view kLevels[] = {":=", "||", "&&", "== !=", "<= >=", "+ -", "* /"};
  for (int level = 0; level < std::size(kLevels); ++level) {
    if (kLevels[level].find(binary.symbol()) != std::string_view::npos) return level;
  }
  return 0;
}

class Styler {
 public:
  Styler(const SyntaxTree& tree, Layout& layout)
      : layout_(layout), out_(tree, layout), suppressions_(findSuppressions(tree)) {}

  void file(SyntaxNode root) {
    items(root);
    out_.comments();
  }

 private:
  /// Each character of the pattern is a step: `t` the next token, `n` the next child, `?` that child if there
  /// is one, `;` a semicolon if there is one, and a blank a blank.
  Iterator steps(SyntaxNode node, Iterator child, std::string_view pattern) {
    for (const char step : pattern) {
      if (step == 't' || (step == ';' && out_.peek() == ";")) out_.token();
      if (step == ' ') out_.space();
      if (step == 'n' || (step == '?' && child != node.end())) {
        format(*child);
        ++child;
      }
    }
    return child;
  }
  Iterator steps(SyntaxNode node, std::string_view pattern) { return steps(node, node.begin(), pattern); }

  void format(SyntaxNode node) {
    if (const std::string_view pattern = patternOf(node); !pattern.empty()) {
      steps(node, pattern);
      return;
    }
    switch (node.kind()) {
      case Call:
      case Record:
      case Element:
      case BufferType:
      case TypeApplication:
        return group(node, steps(node, "n"));
      case Tuple:
      case TupleType:
      case TuplePattern:
      case ValueTuple:
      case Array:
      case Dictionary:
      case Generics:
      case Arms:
      case Constructors:
        return group(node, node.begin());
      case Block:
      case LoopBlock:
        return block(node);
      case Chain:
        return chain(node);
      case Parenthesized:
        return parenthesized(node);
      case Signature:
        return signature(node);
      case Binder:
        return binder(node);
      case Binary:
        return binary(node);
      case TypeDefinition:
        return typeDefinition(node);
      case ModuleAttributes:
        return moduleAttributes(node);
      default:
        return out_.leaf(node);
    }
  }

  /// The steps of the forms that have no breaks of their own.
  std::string_view patternOf(SyntaxNode node) const {
    switch (node.kind()) {
      case GraphBinding:
      case LoopShare:
      case Store:
        return "n t n;";
      case FreeVariable:
        return "t n;";
      case Attribute:
        return "ntn";
      case LetBinding:
      case LoopLet:
        return "t n t n;";
      case ExpressionStatement:
      case Evaluation:
      case Dereference:
        return "nt";
      case FunctionDefinition:
        return "t nn n";
      case PrimDefinition:
        return "t t nn n";
      case ExternDefinition:
        return "t t nnt";
      case TirDefinition:
        return node.child(1) ? "n t n" : "n";
      case Constructor:
      case ConstructorPattern:
        return "n?";
      case TypeParameter:
        return node.child(1) ? "nt n" : "n";
      case Entry:
        return followingToken(node.child(0)) == ':' ? "nt n" : "ntn";
      case Function:
      case Match:
      case LoopWhile:
        return "t n n";
      case If:
      case LoopIf:
        return node.child(2) ? "t n n t n" : "t n n";
      case Arm:
        return "n t n";
      case Projection:
        return joinsPoint(node.child(0)) ? "n tn" : "ntn";
      case Unary:
        return joinsSign(node.child(0)) ? "t n" : "tn";
      case FunctionType:
        return node.child(2) ? "t nn t n" : "t n t n";
      case ReferenceType:
        return "ttnt";
      case Loop:
        return "t n t n n";
      case Declaration:
        return node.child(2) ? "n nt nt" : "n nt";
      case Return:
        return "t nt";
      default:
        return {};
    }
  }

  static char followingToken(SyntaxNode node) {
    const std::string_view text = node.tree().text();
    return text[skipBlanksAndComments(text, node.range().end)];
  }

  /// Whether a `.` right after the node would become part of its last token.
  static bool joinsPoint(SyntaxNode node) {
    return node.kind() >= Local && node.kind() <= Number && !node.is(Graph) && !node.text().ends_with('"');
  }

  /// Whether a `-` right before the node would become part of its first token.
  static bool joinsSign(SyntaxNode node) {
    const std::string_view text = node.text();
    return text.find_first_of("-0123456789") == 0 || text.starts_with("inff") || text.starts_with("nanf");
  }

  ListStyle styleOf(SyntaxNode node) const {
    const SyntaxNode first = node.child(0);
    const bool isSingle = first && !node.child(1);
    if (flat_ || node.is(Generics) || node.is(BufferType) || node.is(TypeApplication) || node.is(Element))
      return ListStyle::Flat;
    if (node.is(Arms) || node.is(Constructors)) return ListStyle::Tall;
    if (node.is(Array)) return first.is(Number) ? ListStyle::Filling : ListStyle::Breaking;
    if (node.is(Call)) {
      const bool takesNoComma =
          first.text() == "ref" || first.text().starts_with("ref_") || node.lastChild().is(Meta);
      return takesNoComma              ? ListStyle::KeepsCommas
             : first.text() == "lanes" ? ListStyle::Filling
                                       : ListStyle::Breaking;
    }
    return isSingle ? ListStyle::KeepsCommas : ListStyle::Breaking;
  }

  void group(SyntaxNode node, Iterator from) {
    const ListStyle style = styleOf(node);
    const bool isTensor = node.is(TypeApplication) && node.child(0).text() == "Tensor";
    const bool wasFlat = std::exchange(flat_, flat_ || isTensor);
    const bool wasInList = std::exchange(inList_, style != ListStyle::Tall);
    const bool isGroup = style != ListStyle::Flat;
    if (isGroup) out_.beginGroup();
    list(from, node.end(), style);
    if (isGroup) layout_.endGroup();
    flat_ = wasFlat;
    inList_ = wasInList;
  }

  void separate(ListStyle style, bool soft) {
    if (style == ListStyle::Tall) return out_.hardLine();
    if (style != ListStyle::Flat) return out_.line(soft);
    if (!soft) out_.space();
  }

  void list(Iterator from, Iterator to, ListStyle style) {
    out_.token();
    layout_.indent();
    for (Iterator item = from; item != to; ++item) {
      if (item != from) out_.token();
      const bool fills = style == ListStyle::Filling && item != from;
      if (fills) layout_.beginGroup();
      // A `let` at the start of a line would look like the statement after a half-typed call.
      separate((*item).is(Chain) ? ListStyle::Flat : style, item == from);
      if (fills) layout_.endGroup();
      format(*item);
    }
    if (style == ListStyle::KeepsCommas || style == ListStyle::Flat) {
      if (out_.peek() == ",") out_.token();
    } else if (from != to) {
      out_.trailingComma();
    }
    out_.comments();
    layout_.dedent();
    if (from != to) separate(style, true);
    out_.token();
  }

  void items(SyntaxNode parent) {
    SyntaxNode previous;
    for (const SyntaxNode item : parent) {
      if (!keepSuppressed(parent, item.range())) {
        out_.hardLine();
        if (previous && (standsApart(previous) || (standsApart(item) && !previous.is(Header))))
          layout_.blankLine();
        format(item);
      }
      if (out_.position() == item.range().end) layout_.anchor(item.range().end);
      previous = item;
    }
    keepSuppressed(parent, {parent.range().end, parent.range().end});
  }

  static bool standsApart(SyntaxNode item) {
    return item.is(FunctionDefinition) || item.is(PrimDefinition) || item.is(TirDefinition) ||
           item.is(ModuleAttributes) || (item.is(TypeDefinition) && item.lastChild().is(Constructors));
  }

  /// Copies the suppressed parts that start before the item's end, and says whether the item was in one.
  bool keepSuppressed(SyntaxNode parent, SourceRange item) {
    for (; nextSuppression_ < suppressions_.size(); ++nextSuppression_) {
      const Suppression& part = suppressions_[nextSuppression_];
      if (part.list != parent || part.range.begin > item.begin) break;
      if (part.range.begin == item.begin) out_.hardLine();
      out_.verbatim(part.range.begin, part.range.end);
    }
    return out_.position() >= item.end;
  }

  /// Only within a list can a block that is one expression stay on its line.
  void block(SyntaxNode node) {
    const SyntaxNode first = node.child(0);
    const bool isSuppressed =
        nextSuppression_ < suppressions_.size() && suppressions_[nextSuppression_].list == node;
    const bool mayBeFlat = inList_ && node.is(Block) && first.isExpression() && !isSuppressed;
    const bool wasInList = std::exchange(inList_, mayBeFlat);
    if (mayBeFlat) out_.beginGroup();
    out_.token();
    layout_.anchor(out_.position());
    layout_.indent();
    if (mayBeFlat) {
      out_.line();
      format(first);
    } else {
      items(node);
    }
    out_.comments();
    layout_.dedent();
    if (first) mayBeFlat ? out_.line() : out_.hardLine();
    out_.token();
    if (mayBeFlat) layout_.endGroup();
    inList_ = wasInList;
  }

  /// The first statement continues the line, as TVM prints `let %a = let %b = ...;`.
  void chain(SyntaxNode node, bool indents = true) {
    const bool wasInList = std::exchange(inList_, false);
    for (const SyntaxNode item : node) {
      if (item != node.child(0)) out_.hardLine();
      format(item);
      if (indents && item == node.child(0)) layout_.indent();
    }
    if (indents) layout_.dedent();
    inList_ = wasInList;
  }

  void parenthesized(SyntaxNode node) {
    if (!node.child(0).is(Chain)) {
      steps(node, "tnt");
      return;
    }
    out_.token();
    layout_.indent();
    out_.hardLine();
    chain(node.child(0), false);
    out_.comments();
    layout_.dedent();
    out_.hardLine();
    out_.token();
  }

  /// The parameters break before the result type does.
  void signature(SyntaxNode node) {
    const Iterator parameters = steps(node, node.child(0).is(Generics) ? "n" : "");
    out_.beginGroup();
    list((*parameters).begin(), (*parameters).end(), ListStyle::Breaking);
    if (node.annotation()) steps(node, ++Iterator(parameters), " t n");
    layout_.endGroup();
  }

  void binder(SyntaxNode node) {
    const Iterator type = steps(node, node.child(1).is(Dictionary) ? "n n" : "n");
    if (type != node.end()) steps(node, type, "t n");
  }

  void binary(SyntaxNode node) {
    out_.beginGroup();
    operands(node);
    layout_.dedent();
    layout_.endGroup();
  }

  /// A run of operators of one level breaks before each of them.
  void operands(SyntaxNode node) {
    const SyntaxNode left = node.child(0);
    if (left.is(Binary) && levelOf(left) == levelOf(node)) {
      operands(left);
    } else {
      format(left);
      layout_.indent();
    }
    out_.line();
    steps(node, ++node.begin(), "t n");
  }

  void typeDefinition(SyntaxNode node) {
    Iterator rest = steps(node, out_.peek() == "extern" ? "t t n" : "t n");
    if (node.child(1).is(Generics)) rest = steps(node, rest, "n");
    if (rest != node.end()) steps(node, rest, " n");
  }

  void moduleAttributes(SyntaxNode node) {
    steps(node, "t t");
    layout_.indent();
    for (const SyntaxNode entry : node) {
      out_.hardLine();
      steps(entry, "n t n");
    }
    out_.comments();
    layout_.dedent();
    out_.hardLine();
    out_.token();
  }

  Layout& layout_;
  TokenWriter out_;
  std::vector<Suppression> suppressions_;
  size_t nextSuppression_ = 0;
  /// Within a tensor type, which never breaks.
  bool flat_ = false;
  /// Within the items of a call or tuple, and not within a tall block there.
  bool inList_ = false;
};

}  // namespace

void layOut(const SyntaxTree& tree, Layout& layout) { Styler(tree, layout).file(tree.root()); }

}  // namespace baton::formatter
