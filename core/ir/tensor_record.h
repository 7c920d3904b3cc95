// Tensors as bytes: the record that TVM uses in `#[metadata]` and in `.params` files.
#pragma once

#include <string>

#include "core/ir/tensor.h"
#include "core/support/byte_reader.h"

namespace baton {

/// The most axes that a stored tensor may have.
inline constexpr int kMostStoredAxes = 64;

struct TensorHeader {
  DType dtype;
  Shape shape;

  /// The size of the elements. Throws `Error` if the shape is negative or absurd.
  int64_t bytes() const;
};

/// Takes row-major elements from the reader. The result is a view, which may lie at any address.
Tensor readElements(ByteReader& reader, TensorHeader header);

/// The tensor itself if its elements lie at addresses that their type allows, else a copy.
Tensor naturallyAligned(const Tensor& tensor);

/// Reads a record up to the end of its shape, which takes at most 32 + 8 * `kMostStoredAxes` bytes.
TensorHeader readTensorRecordHeader(ByteReader& reader);

/// Reads a whole record, as `readElements` does. Throws `Error` if it is damaged.
Tensor readTensorRecord(ByteReader& reader);

/// All of a record but its elements.
std::string tensorRecordHeader(const Tensor& tensor);
std::string tensorRecord(const Tensor& tensor);

}  // namespace baton
