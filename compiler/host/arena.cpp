#include "compiler/host/arena.h"

#include <iterator>

namespace baton::host {

int64_t Arena::take(int64_t bytes) {
  bytes = rounded(bytes);
  if (bytes == 0) return 0;
  // Looking at a limited number of gaps keeps planning linear.
  int budget = 256;
  auto chosen = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end() && budget > 0; ++gap, --budget) {
    if (gap->second.bytes >= bytes && (chosen == gaps_.end() || gap->second.freedAt > chosen->second.freedAt))
      chosen = gap;
  }
  if (chosen == gaps_.end()) {
    const bool endsInGap = !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second.bytes == size_;
    chosen = endsInGap ? std::prev(gaps_.end()) : gaps_.emplace(size_, Gap{0, 0}).first;
  }
  const auto [offset, gap] = *chosen;
  gaps_.erase(chosen);
  if (gap.bytes > bytes) gaps_[offset + bytes] = {gap.bytes - bytes, gap.freedAt};
  if (offset + bytes > size_) size_ = offset + bytes;
  return offset;
}

void Arena::give(int64_t offset, int64_t bytes) {
  bytes = rounded(bytes);
  if (bytes == 0) return;
  if (const auto next = gaps_.find(offset + bytes); next != gaps_.end()) {
    bytes += next->second.bytes;
    gaps_.erase(next);
  }
  if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
    --before;
    if (before->first + before->second.bytes == offset) {
      offset = before->first;
      bytes += before->second.bytes;
    }
  }
  gaps_[offset] = {bytes, ++clock_};
}

}  // namespace baton::host
