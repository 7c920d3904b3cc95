#include "core/support/source.h"

#include <algorithm>

namespace baton {

const std::vector<uint32_t>& SourceFile::lineStarts() const {
  std::call_once(indexed_, [this] {
    lineStarts_.push_back(text().starts_with("\xEF\xBB\xBF") ? 3 : 0);
    for (size_t at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1)) {
      lineStarts_.push_back(at + 1);
    }
  });
  return lineStarts_;
}

uint32_t SourceFile::lineOf(uint32_t offset) const {
  const auto& starts = lineStarts();
  return std::max<uint32_t>(1, std::upper_bound(starts.begin(), starts.end(), offset) - starts.begin());
}

LineColumn SourceFile::locate(uint32_t offset) const {
  offset = std::min<size_t>(offset, text_.size());
  const uint32_t number = lineOf(offset);
  const uint32_t start = std::min(offset, lineStarts()[number - 1]);
  const auto startsCodePoint = [](char byte) { return (byte & 0xC0) != 0x80; };
  const auto before = std::count_if(text_.begin() + start, text_.begin() + offset, startsCodePoint);
  return {number, static_cast<uint32_t>(before) + 1};
}

SourceRange SourceFile::line(uint32_t number) const {
  const auto& starts = lineStarts();
  const uint32_t begin = starts[number - 1];
  uint32_t end = number < starts.size() ? starts[number] - 1 : text_.size();
  if (end > begin && text_[end - 1] == '\r') --end;
  return {begin, end};
}

}  // namespace baton
