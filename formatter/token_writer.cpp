#include "formatter/token_writer.h"

#include <algorithm>
#include <utility>

#include "core/support/characters.h"

namespace baton::formatter {
namespace {

constexpr std::string_view kPairs[] = {"->", "=>", ";;", ":=", "==", "!=", "<=", ">=", "&&", "||"};

bool isBlank(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
bool isOpener(char c) { return c == '(' || c == '[' || c == '{'; }
bool isCloser(char c) { return c == ')' || c == ']' || c == '}'; }
bool isKeywordLetter(char c) { return (c >= 'a' && c <= 'z') || c == '_'; }

}  // namespace

TokenWriter::TokenWriter(const SyntaxTree& tree, std::span<const SourceRange> wholeLines, Layout& layout)
    : text_(tree.text()),
      comments_(tree.comments()),
      wholeLines_(wholeLines),
      layout_(layout),
      position_(markLength(text_)) {}

std::string_view TokenWriter::peek() const {
  size_t at = position_;
  for (size_t comment = next_;; at = comments_[comment++].end) {
    while (at < text_.size() && isBlank(text_[at])) ++at;
    if (comment == comments_.size() || comments_[comment].begin != at) break;
  }
  const std::string_view rest = text_.substr(at);
  if (rest.empty() || rest[0] == ',' || isOpener(rest[0]) || isCloser(rest[0]) || rest[0] == '%')
    return rest.substr(0, 1);
  if (rest.starts_with("match?")) return rest.substr(0, 6);
  if (isKeywordLetter(rest[0]))
    return {rest.begin(), std::find_if_not(rest.begin(), rest.end(), isKeywordLetter)};
  return rest.substr(
      0, std::find(std::begin(kPairs), std::end(kPairs), rest.substr(0, 2)) == std::end(kPairs) ? 1 : 2);
}

int TokenWriter::breaksBefore(uint32_t offset) const {
  return std::min<int>(std::count(text_.begin() + position_, text_.begin() + offset, '\n'), 2);
}

void TokenWriter::writeComment() {
  const SourceRange range = comments_[next_++];
  const int breaks = breaksBefore(range.begin);
  const bool isFirst = last_ == '\0' && !afterComment_;
  const bool opens = isOpener(last_) && !afterComment_;
  std::string_view comment = text_.substr(range.begin, range.end - range.begin);
  const bool endsLine = comment.starts_with("//");
  if (breaks > 0 || isFirst) layout_.hardLine();
  if (breaks > 1 && !opens) layout_.blankLine();
  if (endsLine || !opens || last_ == '{') layout_.commentSpace();
  layout_.comment(endsLine ? comment.substr(0, comment.find_last_not_of(" \t") + 1) : comment);
  position_ = range.end;
  onOwnLine_ = breaks > 0 || isFirst || (onOwnLine_ && afterComment_);
  afterComment_ = true;
  const size_t next = text_.find_first_not_of(" \t\r", position_);
  if (endsLine || (onOwnLine_ && next != std::string_view::npos && text_[next] == '\n')) layout_.hardLine();
}

void TokenWriter::writeComments(uint32_t before) {
  while (hasCommentBefore(before)) writeComment();
}

/// Between a separator and the item on the same line, a comment is about that item and goes with it.
void TokenWriter::trailingComments() {
  if (!hasCommentBefore(std::min(text_.find_first_not_of(" \t", position_), text_.size()) + 1) ||
      last_ == '\0')
    return;
  const std::string_view next = peek();
  const bool leadsItem = (last_ == ',' || last_ == ';' || isOpener(last_)) && !next.empty() &&
                         !isCloser(next[0]) && breaksBefore(offsetOf(next)) == 0;
  while (!leadsItem && hasCommentBefore(offsetOf(next)) && breaksBefore(comments_[next_].begin) == 0)
    writeComment();
}

void TokenWriter::write(std::string_view token) {
  if (std::exchange(ending_, Ending::Any) == Ending::PunctuationOrBreak && token.find_first_of(",);") != 0)
    layout_.hardLine();
  writeComments(offsetOf(token));
  const bool opens = isOpener(last_) && !afterComment_;
  if (offsetOf(token) > position_ + 1 && !opens && !isCloser(token[0]) && breaksBefore(offsetOf(token)) > 1)
    layout_.blankLine();
  if (afterComment_ && std::string_view(",;)]").find(token[0]) == std::string_view::npos)
    layout_.commentSpace();
  layout_.text(token);
  position_ = offsetOf(token) + token.size();
  last_ = token.back();
  afterComment_ = false;
}

void TokenWriter::leaf(SyntaxNode node) {
  const std::string_view text = node.text();
  write(text);
  if (node.is(SyntaxKind::String) && text.find_first_of("\r\n") != std::string_view::npos)
    ending_ = Ending::Punctuation;
  const bool hasBareBlank =
      node.is(SyntaxKind::Local) && !text.ends_with('"') && text.find(' ') != std::string_view::npos;
  if (hasBareBlank && text_.substr(position_, 1).find_first_of(",\r\n") == 0)
    ending_ = Ending::PunctuationOrBreak;
}

bool TokenWriter::isWithinWholeLine() {
  while (!wholeLines_.empty() && wholeLines_.front().end <= position_) wholeLines_ = wholeLines_.subspan(1);
  return !wholeLines_.empty() && wholeLines_.front().begin < position_ &&
         offsetOf(peek()) < wholeLines_.front().end;
}

void TokenWriter::verbatim(uint32_t start, uint32_t end) {
  const std::string_view text = text_.substr(start, end - start);
  if (start == offsetOf(peek())) {
    write(text);
  } else {
    writeComments(start);
    if (!text.empty()) layout_.verbatim(text);
  }
  position_ = end;
  last_ = ';';
  while (hasCommentBefore(end)) ++next_;
  afterComment_ = next_ > 0 && comments_[next_ - 1].end == end;
  onOwnLine_ = false;
}

void TokenWriter::trailingComma() {
  const std::string_view next = peek();
  const bool hasComma = next == ",";
  if (isWithinWholeLine()) return hasComma ? token() : void();
  // Text of several lines breaks its list, so the string gets its comma.
  if (ending_ == Ending::Punctuation) ending_ = Ending::Any;
  while (hasCommentBefore(offsetOf(next)) && breaksBefore(comments_[next_].begin) == 0 &&
         text_[comments_[next_].begin + 1] == '*')
    writeComment();
  // Without the comma, a comment after it would become the item's `ty=` comment.
  const size_t after = hasComma ? text_.find_first_not_of(" \t", offsetOf(next) + 1) : 0;
  if (hasComma && (hasCommentBefore(offsetOf(next)) || text_.substr(after, 2) == "/*")) return token();
  layout_.commaIfBroken();
  if (hasComma) position_ = offsetOf(next) + 1;
}

void TokenWriter::space() {
  trailingComments();
  layout_.space();
}

void TokenWriter::line(Gap gap) {
  if (ending_ == Ending::Punctuation) return;
  if (isWithinWholeLine()) return gap == Gap::Blank ? space() : void();
  trailingComments();
  layout_.line(gap);
}

void TokenWriter::hardLine() {
  if (ending_ == Ending::Punctuation) return;
  if (isWithinWholeLine()) return space();
  trailingComments();
  layout_.hardLine();
}

void TokenWriter::beginGroup() {
  if (next_ < comments_.size()) comments();
  layout_.beginGroup();
}

}  // namespace baton::formatter
