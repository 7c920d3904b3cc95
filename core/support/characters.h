// Classes of bytes in UTF-8 text. Unlike those of `<cctype>`, they do not depend on the locale.
#pragma once

#include <string>
#include <string_view>

namespace baton {

inline bool isDigit(char c) { return c >= '0' && c <= '9'; }
inline bool isAsciiLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
/// What an identifier may start with, and what it may go on with.
inline bool isWordStart(char c) { return isAsciiLetter(c) || c == '_'; }
inline bool isWordCharacter(char c) { return isWordStart(c) || isDigit(c); }
/// Whether the byte is the second or a later one of a code point.
inline bool isContinuation(char byte) { return (byte & 0xC0) == 0x80; }

/// A name that both C and Relay accept: any other byte becomes `_`, and it starts with a letter.
inline std::string asIdentifier(std::string_view name) {
  std::string identifier = !name.empty() && isAsciiLetter(name.front()) ? "" : "v";
  for (const char c : name) identifier += isWordCharacter(c) ? c : '_';
  return identifier;
}

inline size_t countCodePoints(std::string_view text) {
  size_t count = 0;
  for (const char byte : text) count += !isContinuation(byte);
  return count;
}

/// The offset in a line of a column that is counted from 1 in code points; at most the line's length.
inline size_t offsetOfColumn(std::string_view line, size_t column) {
  size_t offset = 0;
  for (; column > 1 && offset < line.size(); --column) {
    while (++offset < line.size() && isContinuation(line[offset])) continue;
  }
  return offset;
}

/// The length of the byte order mark that the text starts with; 0 if it has none.
inline size_t markLength(std::string_view text) { return text.starts_with("\xEF\xBB\xBF") ? 3 : 0; }

}  // namespace baton
