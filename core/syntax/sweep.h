// Finding the nodes around many places in one pass, where `SyntaxTree::pathTo` would start anew for each.
#pragma once

#include <span>
#include <vector>

#include "core/syntax/syntax_tree.h"

namespace baton {

class SyntaxSweep {
 public:
  explicit SyntaxSweep(const SyntaxTree& tree) : tree_(tree), path_{tree.root()} {}

  /// The nodes from the root down to the last one that begins before `offset`, which may also end before it.
  /// The offsets of successive calls must not fall.
  std::span<const SyntaxNode> advanceTo(uint32_t offset) {
    const std::span<const SyntaxRecord> records = tree_.records();
    for (; next_ < records.size() && records[next_].range.begin < offset; ++next_) {
      const SyntaxRecord* record = &records[next_];
      while (path_.back().record() + path_.back().record()->size <= record) path_.pop_back();
      path_.emplace_back(&tree_, record);
    }
    return path_;
  }

 private:
  const SyntaxTree& tree_;
  std::vector<SyntaxNode> path_;
  size_t next_ = 1;
};

}  // namespace baton
