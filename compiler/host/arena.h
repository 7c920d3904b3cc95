// Places values in a workspace while their lifetimes are played through in order.
#pragma once

#include <cstdint>
#include <map>

namespace baton::host {

/// Prefers the memory that was freed last, which is the most likely to be in a cache still.
class Arena {
 public:
  explicit Arena(int64_t alignment) : alignment_(alignment) {}

  int64_t take(int64_t bytes);
  void give(int64_t offset, int64_t bytes);
  int64_t size() const { return size_; }

 private:
  struct Gap {
    int64_t bytes;
    int64_t freedAt;
  };
  int64_t rounded(int64_t bytes) const { return (bytes + alignment_ - 1) / alignment_ * alignment_; }

  int64_t alignment_;
  int64_t size_ = 0;
  int64_t clock_ = 0;
  /// By offset. No two touch.
  std::map<int64_t, Gap> gaps_;
};

}  // namespace baton::host
