#include "core/support/utf8.h"

#include "core/support/characters.h"

namespace baton {

CodePoint firstCodePoint(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  const size_t bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC0 || lead >= 0xF8 || bytes > text.size()) return {};
  char32_t value = lead & (0x7F >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!isContinuation(byte)) return {};
    value = value << 6 | (byte & 0x3F);
  }
  const char32_t least = bytes == 2 ? 0x80 : bytes == 3 ? 0x800 : 0x10000;
  const bool isSurrogate = value >= 0xD800 && value <= 0xDFFF;
  return value < least || value > 0x10FFFF || isSurrogate ? CodePoint() : CodePoint{value, bytes};
}

}  // namespace baton
