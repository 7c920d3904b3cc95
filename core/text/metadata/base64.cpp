#include "core/text/metadata/base64.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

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

/// The two characters for each twelve bits.
constexpr std::array<std::array<char, 2>, 4096> kPairs = [] {
  std::array<std::array<char, 2>, 4096> pairs{};
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {kAlphabet[i >> 6], kAlphabet[i & 63]};
  return pairs;
}();

void encodeGroup(const char* bytes, char* text) {
  const auto* at = reinterpret_cast<const uint8_t*>(bytes);
  const uint32_t group = at[0] << 16 | at[1] << 8 | at[2];
  std::memcpy(text, &kPairs[group >> 12], 2);
  std::memcpy(text + 2, &kPairs[group & 4095], 2);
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
  const size_t start = text.size(), groups = bytes.size() / 3, left = bytes.size() % 3;
  text.resize(start + 4 * (groups + (left != 0)));
  char* const to = text.data() + start;
  for (size_t i = 0; i < groups; ++i) encodeGroup(bytes.data() + 3 * i, to + 4 * i);
  if (left == 0) return;
  char last[3] = {};
  bytes.copy(last, left, 3 * groups);
  encodeGroup(last, to + 4 * groups);
  std::fill_n(to + 4 * groups + left + 1, 3 - left, '=');
}

}  // namespace baton
