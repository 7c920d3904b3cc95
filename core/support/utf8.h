// Decoding UTF-8.
#pragma once

#include <string_view>

namespace baton {

struct CodePoint {
  char32_t value = 0;
  /// 0 for bytes that are not well formed: cut short, longer than needed, a surrogate, or past U+10FFFF.
  size_t bytes = 0;
};

/// The code point that the text starts with. The text is not empty.
CodePoint firstCodePoint(std::string_view text);

}  // namespace baton
