// The constants of a compiled program, laid out as one block.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/ir/tensor.h"
#include "core/support/function_ref.h"

namespace baton {

class WeightTable {
 public:
  /// The offset of the tensor's elements in row-major order. Nothing is copied yet.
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
  /// Small tensors are the same if their bytes are; others if they are the same view of the same memory.
  using Identity = std::tuple<const void*, int64_t, Shape, Shape, std::string>;
  static Identity identityOf(const Tensor& tensor);

  std::vector<Entry> entries_;
  std::map<Identity, int64_t> offsets_;
  int64_t bytes_ = 0;
  bool isGathered_ = false;
};

}  // namespace baton
