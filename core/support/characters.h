// Classes of bytes in UTF-8 text. Unlike those of `<cctype>`, they do not depend on the locale.
#pragma once

#include <string_view>

namespace baton {

inline bool isDigit(char c) { return c >= '0' && c <= '9'; }
inline bool isAsciiLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
/// Whether the byte is the second or a later one of a code point.
inline bool isContinuation(char byte) { return (byte & 0xC0) == 0x80; }

inline size_t countCodePoints(std::string_view text) {
  size_t count = 0;
  for (const char byte : text) count += !isContinuation(byte);
  return count;
}

/// The length of the byte order mark that the text starts with; 0 if it has none.
inline size_t markLength(std::string_view text) { return text.starts_with("\xEF\xBB\xBF") ? 3 : 0; }

}  // namespace baton
