// The constants of a compiled program, laid out as one block.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/ir/tensor.h"
#include "core/support/function_ref.h"

namespace baton {

class WeightTable {
 public:
  /// The offset of the tensor's elements in row-major order. Equal tensors share theirs, and nothing is
  /// copied yet.
  int64_t add(const Tensor& tensor);
  int64_t bytes() const { return bytes_; }

  /// Hands over the whole block in order, padding included.
  void write(FunctionRef<void(const void*, size_t)> sink) const;
  /// Copies the block into memory that the table then owns, and lets go of the tensors.
  const char* gather();

 private:
  struct Entry {
    Tensor tensor;
    int64_t offset;
  };

  std::vector<Entry> entries_;
  /// For each fingerprint, the positions of the latest entries that have it.
  std::unordered_map<size_t, std::vector<size_t>> similar_;
  int64_t bytes_ = 0;
  bool isGathered_ = false;
};

}  // namespace baton
