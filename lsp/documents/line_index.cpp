#include "lsp/documents/line_index.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/support/characters.h"

namespace baton::lsp {
namespace {

/// The bytes of a character that UTF-16 writes as a surrogate pair.
constexpr int kPairBytes = 4;

bool startsPair(char byte) { return std::countl_one(static_cast<uint8_t>(byte)) == kPairBytes; }

/// The first byte from `at` on that is not ASCII.
size_t skipAscii(std::string_view text, size_t at) {
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    if (word & 0x8080808080808080) break;
  }
  while (at < text.size() && !(text[at] & 0x80)) ++at;
  return at;
}

}  // namespace

LineIndex::LineIndex(std::string_view text, Encoding encoding) : text_(text) {
  findLines();
  if (encoding == Encoding::Utf16) findWideCharacters();
}

void LineIndex::findLines() {
  size_t feed = text_.find('\n');
  size_t carriageReturn = text_.find('\r');
  while (feed != carriageReturn) {
    const bool paired = feed != std::string_view::npos && carriageReturn == feed - 1 && feed > 0;
    const size_t start = (paired ? feed : std::min(feed, carriageReturn)) + 1;
    lineStarts_.push_back(start);
    if (feed < start) feed = text_.find('\n', start);
    if (carriageReturn < start) carriageReturn = text_.find('\r', start);
  }
}

void LineIndex::findWideCharacters() {
  for (size_t at = skipAscii(text_, 0); at < text_.size(); at = skipAscii(text_, at)) {
    const uint32_t before = marks_.back().units + (at - marks_.back().bytes);
    const bool needsSurrogates = startsPair(text_[at]);
    do {
      ++at;
    } while (at < text_.size() && isContinuation(text_[at]));
    marks_.push_back({static_cast<uint32_t>(at), before + (needsSurrogates ? 2 : 1)});
  }
}

uint32_t LineIndex::unitsBefore(uint32_t offset) const {
  const Mark& mark =
      std::partition_point(marks_.begin(), marks_.end(), [&](Mark each) { return each.bytes <= offset; })[-1];
  return mark.units + (offset - mark.bytes);
}

uint32_t LineIndex::lineOf(uint32_t offset) const {
  return std::upper_bound(lineStarts_.begin(), lineStarts_.end(), offset) - lineStarts_.begin() - 1;
}

uint32_t LineIndex::lineEnd(uint32_t line) const {
  if (line >= lineCount() - 1) return text_.size();
  const uint32_t next = lineStarts_[line + 1];
  return next - (text_.substr(0, next).ends_with("\r\n") ? 2 : 1);
}

Position LineIndex::position(uint32_t offset) const {
  offset = std::min<size_t>(offset, text_.size());
  const uint32_t line = lineOf(offset);
  return {line, unitsBefore(offset) - unitsBefore(lineStarts_[line])};
}

uint32_t LineIndex::offset(Position position) const {
  if (position.line >= lineCount()) return text_.size();
  const uint64_t units = uint64_t{unitsBefore(lineStarts_[position.line])} + position.character;
  const Mark& mark =
      std::partition_point(marks_.begin(), marks_.end(), [&](Mark each) { return each.units <= units; })[-1];
  uint32_t offset = std::min<uint64_t>(mark.bytes + (units - mark.units), lineEnd(position.line));
  while (offset > 0 && offset < text_.size() && isContinuation(text_[offset])) --offset;
  return offset;
}

SourceRange LineIndex::range(Range given) const {
  return {offset(std::min(given.start, given.end)), offset(std::max(given.start, given.end))};
}

bool LineIndex::cutsPair(Position place) const {
  const uint32_t at = offset(place);
  const bool countsUtf16 = marks_.size() > 1;
  return countsUtf16 && at < text_.size() && startsPair(text_[at]) && position(at) < place;
}

TextEdit LineIndex::edit(Range given, std::string_view replacement) const {
  constexpr std::string_view kHalfPair = "\uFFFD";
  TextEdit result{range(given), std::string(replacement)};
  if (cutsPair(std::min(given.start, given.end))) result.text.insert(0, kHalfPair);
  if (cutsPair(std::max(given.start, given.end))) {
    result.range.end += kPairBytes;
    result.text += kHalfPair;
  }
  return result;
}

}  // namespace baton::lsp
