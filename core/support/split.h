// Cutting text into pieces.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

/// The pieces between separators; empty ones are left out.
inline std::vector<std::string> splitText(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

}  // namespace baton
