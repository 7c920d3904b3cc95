// The base64 in which metadata holds tensors and odd strings.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace baton {

/// Fills `bytes` with what the text encodes from byte `offset` on. False if the text is too short or is
/// not base64.
bool decodeBase64(std::string_view text, size_t offset, std::span<char> bytes);

/// The number of bytes that the text encodes.
size_t decodedSize(std::string_view text);

void appendBase64(std::string& text, std::string_view bytes);

}  // namespace baton
