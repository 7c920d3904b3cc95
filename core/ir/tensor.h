// Tensor values: constants, weights, inputs and results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ir/dtype.h"

namespace baton {

using Shape = std::vector<int64_t>;

/// The product of the extents; nothing if one is negative (unknown) or the product overflows.
std::optional<int64_t> elementCount(std::span<const int64_t> shape);

/// A strided view of shared memory. Copies share the elements, which nobody changes once they are shared.
class Tensor {
 public:
  Tensor() = default;
  /// Views row-major memory that `data` keeps alive (use the aliasing constructor for part of a file).
  Tensor(DType dtype, Shape shape, std::shared_ptr<const void> data);
  /// As above, with strides counted in elements.
  Tensor(DType dtype, Shape shape, Shape strides, std::shared_ptr<const void> data);

  /// Fresh row-major memory aligned to 64 bytes. Throws `Error` if the size is absurd.
  static Tensor uninitialized(DType dtype, Shape shape);
  static Tensor zeros(DType dtype, Shape shape);
  static Tensor ofIntegers(DType dtype, Shape shape, std::span<const int64_t> values);
  static Tensor ofReals(DType dtype, Shape shape, std::span<const double> values);
  static Tensor integerScalar(DType dtype, int64_t value) { return ofIntegers(dtype, {}, {&value, 1}); }
  static Tensor realScalar(DType dtype, double value) { return ofReals(dtype, {}, {&value, 1}); }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  int64_t bytes() const { return size_ * dtype_.bytes(); }
  bool isContiguous() const;

  /// The element whose indices are all 0.
  template <class T = std::byte>
  const T* data() const {
    return static_cast<const T*>(data_.get());
  }
  /// For filling a tensor that nobody else has seen yet.
  template <class T = std::byte>
  T* mutableData() {
    return const_cast<T*>(data<T>());
  }
  const std::shared_ptr<const void>& storage() const { return data_; }

  /// One element, converted, by its row-major position.
  double real(int64_t position) const;
  int64_t integer(int64_t position) const;
  void setReal(int64_t position, double value);
  void setInteger(int64_t position, int64_t value);
  std::vector<double> reals() const;
  std::vector<int64_t> integers() const;

  /// Views, which copy nothing.
  Tensor transposed(std::span<const int64_t> axes) const;
  Tensor sliced(int axis, int64_t begin, int64_t count, int64_t step = 1) const;
  Tensor broadcastTo(const Shape& shape) const;
  /// A view if the strides allow it, else a copy.
  Tensor reshaped(const Shape& shape) const;
  /// Itself if it is row-major, else a copy.
  Tensor contiguous() const;
  /// Converts each element as the `cast` operator does.
  Tensor converted(DType dtype) const;
  /// Copies the elements into a view of the same shape and dtype, whose memory nobody else has seen yet.
  void copyInto(Tensor destination) const;

  /// Same dtype, shape and bits.
  bool sameContents(const Tensor& other) const;

 private:
  const std::byte* address(int64_t position) const;

  DType dtype_;
  Shape shape_;
  Shape strides_;
  int64_t size_ = 0;
  std::shared_ptr<const void> data_;
};

using NamedTensors = std::map<std::string, Tensor>;

}  // namespace baton
