#include "core/text/base64.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace baton {
namespace {

constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Each character's six bits; a character that is not base64 gives all ones.
constexpr std::array<uint32_t, 256> kDigits = [] {
  std::array<uint32_t, 256> digits{};
  digits.fill(~0U);
  for (uint32_t i = 0; i < kAlphabet.size(); ++i) digits[kAlphabet[i]] = i;
  digits['='] = 0;
  return digits;
}();

/// The 24 bits of four characters; the top bit is set if one of them is not base64.
uint32_t decodeGroup(const char* text) {
  const uint32_t* digits = kDigits.data();
  const auto* at = reinterpret_cast<const uint8_t*>(text);
  return digits[at[0]] << 18 | digits[at[1]] << 12 | digits[at[2]] << 6 | digits[at[3]];
}

}  // namespace

size_t decodedSize(std::string_view text) {
  return text.size() % 4 != 0 ? 0 : text.size() / 4 * 3 - text.ends_with('=') - text.ends_with("==");
}

bool decodeBase64(std::string_view text, size_t offset, std::span<char> bytes) {
  if (offset + bytes.size() > decodedSize(text)) return false;
  const char* from = text.data() + offset / 3 * 4;
  char* to = bytes.data();
  const char* const end = to + bytes.size();
  uint32_t seen = 0;
  for (size_t skip = offset % 3; to != end; from += 4, skip = 0) {
    const uint32_t group = decodeGroup(from);
    seen |= group;
    if (skip == 0 && end - to >= 3) {
      *to++ = static_cast<char>(group >> 16);
      *to++ = static_cast<char>(group >> 8);
      *to++ = static_cast<char>(group);
    } else {
      for (size_t k = skip; k < 3 && to != end; ++k) *to++ = static_cast<char>(group >> (16 - 8 * k));
    }
  }
  return seen >> 31 == 0;
}

void appendBase64(std::string& text, std::string_view bytes) {
  size_t at = text.size();
  text.resize(at + (bytes.size() + 2) / 3 * 4);
  for (size_t i = 0; i < bytes.size(); i += 3) {
    const size_t count = std::min<size_t>(bytes.size() - i, 3);
    uint32_t group = 0;
    for (size_t k = 0; k < count; ++k) group |= static_cast<uint8_t>(bytes[i + k]) << (16 - 8 * k);
    for (size_t k = 0; k < 4; ++k) text[at++] = k <= count ? kAlphabet[group >> (18 - 6 * k) & 63] : '=';
  }
}

}  // namespace baton
