// Plain-text tables.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/support/strings.h"

namespace baton {

using TableRows = std::vector<std::vector<std::string>>;

/// One line for each row. The first `textColumns` are aligned left, and the others right.
inline std::string alignedTable(const TableRows& rows, size_t textColumns) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      text += strFormat(i < textColumns ? "{:<{}}  " : "{:>{}}  ", row[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace baton
