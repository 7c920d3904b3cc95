// The loose matching of what a user types against names.
#pragma once

#include <cctype>
#include <string_view>

namespace baton::lsp {

/// Whether the name has the query's letters in order, in any case.
inline bool fuzzyMatches(std::string_view query, std::string_view name) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  for (const char letter : name) {
    if (!query.empty() && lower(letter) == lower(query.front())) query.remove_prefix(1);
  }
  return query.empty();
}

}  // namespace baton::lsp
