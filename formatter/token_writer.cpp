#include "formatter/token_writer.h"

#include <algorithm>

#include "core/support/characters.h"

namespace baton::formatter {
namespace {

constexpr std::string_view kPairs[] = {"->", "=>", ";;", ":=", "==", "!=", "<=", ">=", "&&", "||"};

bool isBlank(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
bool isOpener(char c) { return c == '(' || c == '[' || c == '{'; }
bool isCloser(char c) { return c == ')' || c == ']' || c == '}'; }
bool isKeywordLetter(char c) { return (c >= 'a' && c <= 'z') || c == '_'; }

}  // namespace

TokenWriter::TokenWriter(const SyntaxTree& tree, Layout& layout)
    : text_(tree.text()), comments_(tree.comments()), layout_(layout), position_(markLength(text_)) {}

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

void TokenWriter::writeComments(uint32_t before, bool all) {
  while (hasCommentBefore(before) && (all || breaksBefore(comments_[next_].begin) == 0)) writeComment();
}

/// Between a separator and the item on the same line, a comment is about that item and goes with it.
void TokenWriter::trailingComments() {
  if (!hasCommentBefore(std::min(text_.find_first_not_of(" \t", position_), text_.size()) + 1) ||
      last_ == '\0')
    return;
  const std::string_view next = peek();
  const bool leadsItem = (last_ == ',' || last_ == ';' || isOpener(last_)) && !next.empty() &&
                         !isCloser(next[0]) && breaksBefore(offsetOf(next)) == 0;
  if (!leadsItem) writeComments(offsetOf(next), false);
}

void TokenWriter::write(std::string_view token) {
  writeComments(offsetOf(token), true);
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

void TokenWriter::verbatim(uint32_t start, uint32_t end) {
  const std::string_view text = text_.substr(start, end - start);
  if (start == offsetOf(peek())) {
    write(text);
  } else {
    writeComments(start, true);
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

void TokenWriter::line(bool soft) {
  trailingComments();
  layout_.line(soft);
}

void TokenWriter::hardLine() {
  trailingComments();
  layout_.hardLine();
}

void TokenWriter::beginGroup() {
  if (next_ < comments_.size()) comments();
  layout_.beginGroup();
}

}  // namespace baton::formatter
