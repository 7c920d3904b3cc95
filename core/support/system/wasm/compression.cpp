#include "core/support/system/compression.h"

#include <array>

namespace baton {

/// Defined in system_calls.js.
extern "C" bool baton_inflate(const char* packed, size_t packedBytes, char* unpacked, size_t unpackedBytes);

/// Node has a `crc32` only from version 20.15.
uint32_t crc32Of(std::string_view bytes, uint32_t before) {
  static constexpr auto kRemainders = [] {
    constexpr uint32_t kPolynomial = 0xEDB88320;
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < remainders.size(); ++byte) {
      uint32_t rest = byte;
      for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ (rest & 1 ? kPolynomial : 0);
      remainders[byte] = rest;
    }
    return remainders;
  }();
  uint32_t rest = ~before;
  for (const char byte : bytes) rest = kRemainders[(rest ^ byte) & 0xFF] ^ (rest >> 8);
  return ~rest;
}

bool inflateInto(std::string_view packed, std::span<char> unpacked) {
  return baton_inflate(packed.data(), packed.size(), unpacked.data(), unpacked.size());
}

}  // namespace baton
