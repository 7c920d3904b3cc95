#include "core/ir/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "core/support/error.h"

namespace baton {
namespace {

Shape rowMajorStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return strides;
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

template <class T>
T read(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write(const std::byte* address, T value) {
  std::memcpy(const_cast<std::byte*>(address), &value, sizeof value);
}

/// Strides that show the same elements in the same order under a new shape, if there are any.
std::optional<Shape> stridesAfterReshape(const Tensor& tensor, const Shape& shape) {
  Shape strides(shape.size(), 1);
  int source = tensor.rank();
  int64_t left = 1, stride = 1;  // The unspent extent of the current run of source axes, and its stride.
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    while (left % shape[axis] != 0) {
      const int64_t extent = tensor.shape()[--source];
      if (extent == 1) continue;
      if (left == 1) stride = tensor.strides()[source];
      if (tensor.strides()[source] != stride * left) return std::nullopt;
      left *= extent;
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return strides;
}

}  // namespace

std::optional<int64_t> elementCount(std::span<const int64_t> shape) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < 0; })) return std::nullopt;
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) return std::nullopt;
  }
  return count;
}

Tensor::Tensor(DType dtype, Shape shape, std::shared_ptr<const void> data)
    : Tensor(dtype, std::move(shape), {}, std::move(data)) {
  strides_ = rowMajorStrides(shape_);
}

Tensor::Tensor(DType dtype, Shape shape, Shape strides, std::shared_ptr<const void> data)
    : dtype_(dtype), shape_(std::move(shape)), strides_(std::move(strides)), data_(std::move(data)) {
  const std::optional<int64_t> count = elementCount(shape_);
  BATON_CHECK(count, "a tensor's shape is known and of a sane size");
  size_ = *count;
}

Tensor Tensor::uninitialized(DType dtype, Shape shape) {
  constexpr int64_t kAlignment = 64, kMostElements = int64_t{1} << 46;
  const std::optional<int64_t> count = elementCount(shape);
  if (!count || *count > kMostElements) throw Error("a tensor of shape ({}) is too large", join(shape));
  const uint64_t bytes = (*count * dtype.bytes() / kAlignment + 1) * kAlignment;
  void* memory = std::in_range<size_t>(bytes) ? std::aligned_alloc(kAlignment, bytes) : nullptr;
  if (!memory) throw std::bad_alloc();
  return {dtype, std::move(shape), std::shared_ptr<void>(memory, std::free)};
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  std::memset(tensor.mutableData(), 0, tensor.bytes());
  return tensor;
}

Tensor Tensor::ofIntegers(DType dtype, Shape shape, std::span<const int64_t> values) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  BATON_CHECK(values.size() == tensor.size(), "there is one value for each element");
  for (size_t i = 0; i < values.size(); ++i) tensor.setInteger(i, values[i]);
  return tensor;
}

Tensor Tensor::ofReals(DType dtype, Shape shape, std::span<const double> values) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  BATON_CHECK(values.size() == tensor.size(), "there is one value for each element");
  for (size_t i = 0; i < values.size(); ++i) tensor.setReal(i, values[i]);
  return tensor;
}

bool Tensor::isContiguous() const {
  if (size_ == 0) return true;
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return true;
}

const std::byte* Tensor::address(int64_t position) const {
  BATON_CHECK(position >= 0 && position < size_, "an element's position lies inside its tensor");
  if (isContiguous()) return data() + position * dtype_.bytes();
  int64_t offset = 0;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    offset += position % shape_[axis] * strides_[axis];
    position /= shape_[axis];
  }
  return data() + offset * dtype_.bytes();
}

double Tensor::real(int64_t position) const {
  if (dtype_ == kFloat32) return read<float>(address(position));
  if (dtype_ == kFloat64) return read<double>(address(position));
  if (dtype_ == kFloat16) return float16ToFloat(read<uint16_t>(address(position)));
  if (dtype_ == kBFloat16) return bfloat16ToFloat(read<uint16_t>(address(position)));
  if (dtype_ == kUInt64) return static_cast<double>(read<uint64_t>(address(position)));
  if (!dtype_.isComputable()) throw Error("values of type {} are not supported", dtype_);
  return static_cast<double>(integer(position));
}

int64_t Tensor::integer(int64_t position) const {
  if (dtype_.isFloat() || !dtype_.isComputable()) return truncateTo(kInt64, real(position));
  int64_t value = 0;
  std::memcpy(&value, address(position), dtype_.bytes());
  return wrapTo(dtype_, value);
}

void Tensor::setReal(int64_t position, double value) {
  if (dtype_ == kFloat32) return write(address(position), static_cast<float>(value));
  if (dtype_ == kFloat64) return write(address(position), value);
  if (dtype_ == kFloat16) return write(address(position), floatToFloat16(value));
  if (dtype_ == kBFloat16) return write(address(position), floatToBFloat16(static_cast<float>(value)));
  if (!dtype_.isComputable()) throw Error("values of type {} are not supported", dtype_);
  setInteger(position, truncateTo(dtype_, value));
}

void Tensor::setInteger(int64_t position, int64_t value) {
  if (dtype_.isFloat() || !dtype_.isComputable()) return setReal(position, static_cast<double>(value));
  value = wrapTo(dtype_, value);
  std::memcpy(const_cast<std::byte*>(address(position)), &value, dtype_.bytes());
}

std::vector<double> Tensor::reals() const {
  std::vector<double> values(size_);
  const Tensor source = contiguous();
  for (int64_t i = 0; i < size_; ++i)
    values[i] = dtype_ == kFloat32 ? read<float>(source.data() + i * sizeof(float)) : source.real(i);
  return values;
}

std::vector<int64_t> Tensor::integers() const {
  std::vector<int64_t> values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = integer(i);
  return values;
}

Tensor Tensor::transposed(std::span<const int64_t> axes) const {
  BATON_CHECK(axes.size() == shape_.size(), "a permutation names every axis");
  Tensor view = *this;
  for (size_t i = 0; i < axes.size(); ++i) {
    view.shape_[i] = shape_.at(axes[i]);
    view.strides_[i] = strides_[axes[i]];
  }
  return view;
}

Tensor Tensor::sliced(int axis, int64_t begin, int64_t count, int64_t step) const {
  const int64_t extent = shape_.at(axis), last = begin + (count - 1) * step;
  BATON_CHECK(count == 0 || (std::min(begin, last) >= 0 && std::max(begin, last) < extent),
              "a slice is in range");
  Shape shape = shape_, strides = strides_;
  shape[axis] = count;
  strides[axis] *= step;
  const std::byte* first =
      count == 0 || size_ == 0 ? data() : data() + begin * strides_[axis] * dtype_.bytes();
  return {dtype_, std::move(shape), std::move(strides), std::shared_ptr<const void>(data_, first)};
}

Tensor Tensor::broadcastTo(const Shape& shape) const {
  BATON_CHECK(shape.size() >= shape_.size(), "broadcasting drops no axis");
  Shape strides(shape.size(), 0);
  const size_t added = shape.size() - shape_.size();
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape_[axis] == 1) continue;
    BATON_CHECK(shape_[axis] == shape[added + axis], "only axes of extent 1 are broadcast");
    strides[added + axis] = strides_[axis];
  }
  return {dtype_, shape, std::move(strides), data_};
}

Tensor Tensor::reshaped(const Shape& shape) const {
  BATON_CHECK(elementCount(shape) == size_, "a reshape keeps the number of elements");
  if (isContiguous()) return {dtype_, shape, data_};
  if (auto strides = stridesAfterReshape(*this, shape)) return {dtype_, shape, std::move(*strides), data_};
  return contiguous().reshaped(shape);
}

Tensor Tensor::contiguous() const {
  if (isContiguous()) return {dtype_, shape_, data_};
  Tensor copy = uninitialized(dtype_, shape_);
  copyInto(copy);
  return copy;
}

Tensor Tensor::converted(DType dtype) const {
  if (dtype == dtype_) return *this;
  const Tensor source = contiguous();
  Tensor result = uninitialized(dtype, shape_);
  const auto convertAll = [&]<class From, class To>(const From* from, To* to, auto convert) {
    for (int64_t i = 0; i < size_; ++i)
      to[i] = convert(read<From>(reinterpret_cast<const std::byte*>(from + i)));
    return result;
  };
  // Whole sets of weights go through these four.
  if (dtype_ == kFloat32 && (dtype == kFloat16 || dtype == kBFloat16)) {
    return convertAll(source.data<float>(), result.mutableData<uint16_t>(), [&](float value) {
      return dtype == kFloat16 ? floatToFloat16(value) : floatToBFloat16(value);
    });
  }
  if (dtype == kFloat32 && (dtype_ == kFloat16 || dtype_ == kBFloat16)) {
    return convertAll(source.data<uint16_t>(), result.mutableData<float>(),
                      dtype_ == kFloat16 ? float16ToFloat : bfloat16ToFloat);
  }
  for (int64_t i = 0; i < size_; ++i) {
    if (dtype_.isFloat() || dtype.isFloat()) {
      result.setReal(i, source.real(i));
    } else {
      result.setInteger(i, source.integer(i));
    }
  }
  return result;
}

bool Tensor::sameContents(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (size_ == 0 || (data() == other.data() && strides_ == other.strides_)) return true;
  // Most different tensors differ at once, which spares copying two views.
  if (std::memcmp(data(), other.data(), dtype_.bytes()) != 0) return false;
  return std::memcmp(contiguous().data(), other.contiguous().data(), bytes()) == 0;
}

}  // namespace baton
