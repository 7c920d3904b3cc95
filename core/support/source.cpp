#include "core/support/source.h"

#include <algorithm>

#include "core/support/characters.h"

namespace baton {
namespace {

constexpr uint32_t kBlockBytes = 1024;

}  // namespace

const std::vector<uint32_t>& SourceFile::lineStarts() const {
  std::call_once(indexed_, [this] {
    lineStarts_.push_back(markLength(text_));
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

uint32_t SourceFile::codePointsBefore(uint32_t offset) const {
  std::call_once(counted_, [this] {
    beforeBlock_.push_back(0);
    for (size_t at = 0; at < text_.size(); at += kBlockBytes)
      beforeBlock_.push_back(beforeBlock_.back() + countCodePoints(text().substr(at, kBlockBytes)));
  });
  return beforeBlock_[offset / kBlockBytes] + countCodePoints(text({offset - offset % kBlockBytes, offset}));
}

LineColumn SourceFile::locate(uint32_t offset) const {
  offset = std::min<size_t>(offset, text_.size());
  const uint32_t number = lineOf(offset);
  const uint32_t start = std::min(offset, lineStarts()[number - 1]);
  const uint32_t before = offset - start < 4 * kBlockBytes
                              ? countCodePoints(text({start, offset}))
                              : codePointsBefore(offset) - codePointsBefore(start);
  return {number, before + 1};
}

SourceRange SourceFile::line(uint32_t number) const {
  const auto& starts = lineStarts();
  const uint32_t begin = starts[number - 1];
  uint32_t end = number < starts.size() ? starts[number] - 1 : text_.size();
  if (end > begin && text_[end - 1] == '\r') --end;
  return {begin, end};
}

}  // namespace baton
