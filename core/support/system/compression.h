// Deflate and its checksum, from the system's zlib, or from Node's in the WebAssembly build.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace baton {

/// `before` is the checksum of the bytes that came earlier.
uint32_t crc32Of(std::string_view bytes, uint32_t before = 0);

/// Unpacks a deflate stream that has no header. False if it is damaged, or does not fill `unpacked` exactly.
bool inflateInto(std::string_view packed, std::span<char> unpacked);

}  // namespace baton
