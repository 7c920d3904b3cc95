#include "lsp/features/cursor_context.h"

#include <algorithm>
#include <utility>

#include "core/support/characters.h"
#include "core/syntax/lexical.h"

namespace baton::lsp {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

bool isWordByte(char byte) { return (byte & 0x80) || isWordCharacter(byte) || byte == '.'; }

/// The end of the comment, string, word or punctuation that starts at `at`.
size_t tokenEnd(std::string_view text, size_t at) {
  if (const size_t end = skipCommentOrString(text, at); end != at) return std::min(end, text.size());
  if (text.substr(at, 2) == "->" || text.substr(at, 2) == "=>" || text.substr(at, 2) == "==") return at + 2;
  const bool isName = text[at] == '%' || text[at] == '@';
  if (!isName && !isWordByte(text[at])) return at + 1;
  for (++at; at < text.size(); ++at) {
    if (isName && text.substr(at, 2) == "::") {
      ++at;
    } else if (!isWordByte(text[at]) && !(isName && text[at] == '/' && skipCommentOrString(text, at) == at)) {
      break;
    }
  }
  return at;
}

bool isComment(std::string_view token) { return token.starts_with("//") || token.starts_with("/*"); }
bool isWord(std::string_view token) { return isWordByte(token[0]) || token[0] == '%' || token[0] == '@'; }
bool opens(std::string_view token) { return token == "(" || token == "[" || token == "{"; }
bool closes(std::string_view token) { return token == ")" || token == "]" || token == "}"; }

class Scanner {
 public:
  Scanner(std::string_view text, uint32_t cursor) : text_(text), cursor_(cursor) {
    context_.word = {cursor, cursor};
  }

  CursorContext scan(uint32_t start) {
    for (SourceRange token = next(start); token.begin < cursor_; token = next(token.end)) {
      if (token.end >= cursor_ && holdsCursor(token)) break;
      if (!isComment(spelling(token))) take(token);
    }
    if (!context_.brackets.empty()) findLaterAttributes(context_.brackets.back());
    return std::move(context_);
  }

 private:
  std::string_view spelling(SourceRange token) const {
    return text_.substr(token.begin, token.end - token.begin);
  }

  /// Empty at the end of the text.
  SourceRange next(uint32_t from) const {
    const uint32_t begin = std::min(text_.find_first_not_of(kBlanks, from), text_.size());
    return {begin, static_cast<uint32_t>(begin < text_.size() ? tokenEnd(text_, begin) : begin)};
  }

  bool holdsCursor(SourceRange token) {
    const std::string_view text = spelling(token);
    if (isComment(text)) return context_.inComment = token.end > cursor_ || !text.ends_with("*/");
    if (!isWord(text) && text[0] != '"') return false;
    context_.word.begin = token.begin;
    return true;
  }

  void take(SourceRange token) {
    const std::string_view text = spelling(token);
    std::vector<OpenBracket>& brackets = context_.brackets;
    if (opens(text)) {
      brackets.push_back(
          {text[0], !context_.previous.empty() && isWord(context_.previous) ? previous_ : SourceRange()});
    } else if (text == ";") {
      while (!brackets.empty() && brackets.back().bracket != '{') brackets.pop_back();
    } else if (!brackets.empty()) {
      takeWithin(brackets.back(), text);
    }
    previous_ = token;
    context_.previous = text;
  }

  void takeWithin(OpenBracket& bracket, std::string_view token) {
    if (token == "=" && isIdentifier(context_.previous)) bracket.attribute = context_.previous;
    if (token == ",") {
      ++bracket.commas;
      if (!bracket.attribute.empty()) bracket.otherAttributes.push_back(std::exchange(bracket.attribute, {}));
    }
    if (closes(token)) context_.brackets.pop_back();
  }

  void findLaterAttributes(OpenBracket& bracket) const {
    int depth = 0;
    std::string_view before;
    const uint32_t from = context_.word.begin < cursor_ ? next(context_.word.begin).end : cursor_;
    for (SourceRange token = next(from); token.begin < token.end && depth >= 0; token = next(token.end)) {
      const std::string_view text = spelling(token);
      if (text == ";") break;
      if (text == "=" && depth == 0) bracket.otherAttributes.push_back(before);
      depth += opens(text) - closes(text);
      before = text;
    }
  }

  std::string_view text_;
  uint32_t cursor_;
  SourceRange previous_;
  CursorContext context_;
};

/// The innermost list of statements or definitions that the offset is in.
SyntaxNode enclosingBlock(const SyntaxTree& tree, uint32_t offset) {
  // A block that lacks its closing brace ends at its last token, before the blanks that lead to the cursor.
  const uint32_t anchor = tree.text().substr(0, offset).find_last_not_of(kBlanks) + 1;
  SyntaxNode block = tree.root();
  for (const SyntaxNode node : tree.pathTo(anchor)) {
    const bool inside =
        node.range().begin < offset && (anchor < node.range().end || !node.text().ends_with('}'));
    if ((node.is(SyntaxKind::Block) || node.is(SyntaxKind::LoopBlock)) && inside) block = node;
  }
  return block;
}

}  // namespace

CursorContext contextAt(const SyntaxTree& tree, uint32_t offset) {
  const SyntaxNode block = enclosingBlock(tree, offset);
  uint32_t start = block.range().begin + (block != tree.root());
  bool atTopLevel = block == tree.root();
  for (const SyntaxNode child : block) {
    if (child.range().begin >= offset) break;
    start = child.range().begin;
    // The statements of a lone expression are a function's body.
    if (child.isStatement() || child.is(SyntaxKind::Call)) atTopLevel = false;
  }
  CursorContext context = Scanner(tree.text(), offset).scan(start);
  context.atTopLevel = atTopLevel;
  return context;
}

}  // namespace baton::lsp
