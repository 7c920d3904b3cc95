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

/// Where the statements of a chain stand, after its first.
enum class Continuation : uint8_t { Indented, Aligned };

int levelOf(SyntaxNode binary) {
  constexpr std::string_view kLevels[] = {":=", "||", "&&", "== !=", "<= >=", "+ -", "* /"};
  for (int level = 0; level < std::size(kLevels); ++level) {
    if (kLevels[level].find(binary.symbol()) != std::string_view::npos) return level;
  }
  return 0;
}

class Styler {
 public:
  Styler(const SyntaxTree& tree, std::span<const SourceRange> wholeLines, Layout& layout)
      : layout_(layout), out_(tree, wholeLines, layout), suppressions_(findSuppressions(tree)) {}

  void file(SyntaxNode root) {
    items(root);
    out_.comments();
  }

 private:
  /// Lays out children from `child` on as a form such as `"let <name> = <value>;"` shows them, and gives the
  /// first child that is left. A word in angle brackets stands for the next child, and any other word or run
  /// of punctuation for the next token, which is copied as it is written.
  Iterator write(std::string_view form, Iterator child) {
    while (!form.empty()) {
      size_t length = 1;
      if (form.front() == ' ') {
        out_.space();
      } else if (form.front() == '<') {
        length = form.find('>') + 1;
        format(*child);
        ++child;
      } else {
        length = std::min(form.find_first_of(" <"), form.size());
        // Old dumps leave out some semicolons.
        if (form.front() != ';' || out_.peek().starts_with(';')) out_.token();
      }
      form.remove_prefix(length);
    }
    return child;
  }

  void format(SyntaxNode node) {
    if (const std::string_view form = formOf(node); !form.empty()) {
      write(form, node.begin());
      return;
    }
    switch (node.kind()) {
      case Call:
      case Record:
      case Element:
      case BufferType:
      case TypeApplication:
      case ExtentCall:
        return group(node, write("<name>", node.begin()));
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
      case ReferenceType:
        out_.token();
        write("(<content>)", node.begin());
        return;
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

  /// For the nodes that have no line breaks of their own; else empty.
  static std::string_view formOf(SyntaxNode node) {
    switch (node.kind()) {
      case GraphBinding:
      case LoopShare:
      case Store:
        return "<target> = <value>;";
      case FreeVariable:
        return "free_var <binder>;";
      case Attribute:
        return "<name>=<value>";
      case LetBinding:
      case LoopLet:
        return "let <binder> = <value>;";
      case ExpressionStatement:
      case Evaluation:
        return "<value>;";
      case Dereference:
        return "<reference>^";
      case FunctionDefinition:
        return "def <name><signature> <body>";
      case PrimDefinition:
        return "prim def <name><signature> <body>";
      case ExternDefinition:
        return "extern def <name><signature>;";
      case TirDefinition:
        return node.child(1) ? "<name> = <function>" : "<function>";
      case Constructor:
      case ConstructorPattern:
        return node.child(1) ? "<name><fields>" : "<name>";
      case TypeParameter:
        return node.child(1) ? "<name>: <kind>" : "<name>";
      case Entry:
        return followingToken(node.child(0)) == ':' ? "<key>: <value>" : "<key>=<value>";
      case Function:
        return "fn <signature> <body>";
      case Match:
        return "match <value> <arms>";
      case LoopWhile:
        return "while <condition> <body>";
      case If:
      case LoopIf:
        return node.child(2) ? "if <condition> <then> else <otherwise>" : "if <condition> <then>";
      case Arm:
        return "<pattern> => <value>";
      case ExtentOperation:
        return "<left> + <right>";
      case Projection:
        return joinsPoint(node.child(0)) ? "<tuple> .<index>" : "<tuple>.<index>";
      case Unary:
        return joinsSign(node.child(0)) ? "- <operand>" : "-<operand>";
      case FunctionType:
        return node.child(2) ? "fn <generics><parameters> -> <result>" : "fn <parameters> -> <result>";
      case Loop:
        return "for <variable> in <extent> <body>";
      case Declaration:
        return node.child(2) ? "<scope> <name>: <type>;" : "<scope> <name>;";
      case Return:
        return "return <results>;";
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

  void separate(ListStyle style, Gap gap) {
    if (style == ListStyle::Tall) return out_.hardLine();
    if (style != ListStyle::Flat) return out_.line(gap);
    if (gap == Gap::Blank) out_.space();
  }

  void list(Iterator from, Iterator to, ListStyle style) {
    out_.token();
    layout_.indent();
    for (Iterator item = from; item != to; ++item) {
      if (item != from) out_.token();
      const bool fills = style == ListStyle::Filling && item != from;
      if (fills) layout_.beginGroup();
      // A `let` at the start of a line would look like the statement after a half-typed call.
      separate((*item).is(Chain) ? ListStyle::Flat : style, item == from ? Gap::Nothing : Gap::Blank);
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
    if (from != to) separate(style, Gap::Nothing);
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
      out_.line(Gap::Blank);
      format(first);
    } else {
      items(node);
    }
    out_.comments();
    layout_.dedent();
    if (first) mayBeFlat ? out_.line(Gap::Blank) : out_.hardLine();
    out_.token();
    if (mayBeFlat) layout_.endGroup();
    inList_ = wasInList;
  }

  /// The first statement continues the line, as TVM prints `let %a = let %b = ...;`.
  void chain(SyntaxNode node, Continuation rest = Continuation::Indented) {
    const bool indents = rest == Continuation::Indented;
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
      write("(<value>)", node.begin());
      return;
    }
    out_.token();
    layout_.indent();
    out_.hardLine();
    chain(node.child(0), Continuation::Aligned);
    out_.comments();
    layout_.dedent();
    out_.hardLine();
    out_.token();
  }

  /// The parameters break before the result type does.
  void signature(SyntaxNode node) {
    const Iterator parameters = write(node.child(0).is(Generics) ? "<generics>" : "", node.begin());
    out_.beginGroup();
    list((*parameters).begin(), (*parameters).end(), ListStyle::Breaking);
    if (node.annotation()) write(" -> <result>", ++Iterator(parameters));
    layout_.endGroup();
  }

  void binder(SyntaxNode node) {
    const Iterator type = write(node.child(1).is(Dictionary) ? "<name> <device>" : "<name>", node.begin());
    if (type != node.end()) write(": <type>", type);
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
    out_.line(Gap::Blank);
    out_.token();
    write(" <right>", ++node.begin());
  }

  void typeDefinition(SyntaxNode node) {
    Iterator rest = write(out_.peek() == "extern" ? "extern type <name>" : "type <name>", node.begin());
    if (node.child(1).is(Generics)) rest = write("<generics>", rest);
    if (rest != node.end()) write(" <constructors>", rest);
  }

  void moduleAttributes(SyntaxNode node) {
    write("attributes {", node.begin());
    layout_.indent();
    for (const SyntaxNode entry : node) {
      out_.hardLine();
      write("<key> = <value>", entry.begin());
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

void layOut(const SyntaxTree& tree, std::span<const SourceRange> wholeLines, Layout& layout) {
  Styler(tree, wholeLines, layout).file(tree.root());
}

}  // namespace baton::formatter
