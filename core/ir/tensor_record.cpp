#include "core/ir/tensor_record.h"

#include <algorithm>

namespace baton {
namespace {

constexpr uint64_t kMagic = 0xDD5E40F096B4A13F;
constexpr int32_t kCpuDevice = 1;
// TVM gave its 8-bit floats these codes before DLPack took 6 for bool.
constexpr uint8_t kStoredE4M3 = 6, kStoredE5M2 = 7;

DType fromStored(DType stored) {
  if ((stored.code > kStoredE5M2 && stored.code < DType::FirstCustom) || stored.code == DType::BFloat + 1 ||
      stored.bits == 0 || stored.lanes < 1) {
    throw Error("type code {} with {} bits and {} lanes is no element type", stored.code, stored.bits,
                stored.lanes);
  }
  if (stored.code == DType::UInt && stored.bits == 1) return kBool.withLanes(stored.lanes);
  if (stored.code == kStoredE4M3) return {DType::E4M3Float, stored.bits, stored.lanes};
  if (stored.code == kStoredE5M2) return {DType::E5M2Float, stored.bits, stored.lanes};
  return stored;
}

DType toStored(DType dtype) {
  if (dtype.isBool()) return {DType::UInt, 1, dtype.lanes};
  if (dtype.code == DType::E4M3Float) return {kStoredE4M3, dtype.bits, dtype.lanes};
  if (dtype.code == DType::E5M2Float) return {kStoredE5M2, dtype.bits, dtype.lanes};
  return dtype;
}

}  // namespace

int64_t TensorHeader::bytes() const {
  // Strides are products of extents, so these must not overflow even if one extent is 0.
  int64_t bound = dtype.bytes();
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bound, std::max<int64_t>(extent, 1), &bound))
      throw Error("({}) is not a possible shape", join(shape));
  }
  return std::find(shape.begin(), shape.end(), 0) == shape.end() ? bound : 0;
}

Tensor readElements(ByteReader& reader, TensorHeader header) {
  if (header.shape.size() > kMostStoredAxes)
    throw Error("it has {} axes, and the limit is {}", header.shape.size(), kMostStoredAxes);
  const ByteReader elements = reader.part(header.bytes());
  Tensor view(header.dtype, std::move(header.shape), elements.shared());
  const std::string_view bytes = elements.rest();
  // Compiled code relies on a bool being 0 or 1.
  if (view.dtype() == kBool && bytes.find_first_not_of(std::string_view("\0\1", 2)) != bytes.npos)
    return Tensor(kUInt8, view.shape(), view.storage()).converted(kBool);
  return view;
}

Tensor naturallyAligned(const Tensor& tensor) {
  if (reinterpret_cast<uintptr_t>(tensor.data()) % tensor.dtype().element().bytes() == 0) return tensor;
  Tensor copy = Tensor::uninitialized(tensor.dtype(), tensor.shape());
  tensor.copyInto(copy);
  return copy;
}

TensorHeader readTensorRecordHeader(ByteReader& reader) {
  if (reader.read<uint64_t>() != kMagic) throw Error("it does not start as a tensor record does");
  reader.take(16);  // A reserved word, and the device that the tensor was saved from.
  const auto rank = reader.read<int32_t>();
  if (rank < 0 || rank > kMostStoredAxes)
    throw Error("it has {} axes, and the limit is {}", rank, kMostStoredAxes);
  TensorHeader header{fromStored(reader.read<DType>()), Shape(rank)};
  for (int64_t& extent : header.shape) extent = reader.read<int64_t>();
  header.bytes();
  return header;
}

Tensor readTensorRecord(ByteReader& reader) {
  TensorHeader header = readTensorRecordHeader(reader);
  const auto stated = reader.read<int64_t>();
  if (stated != header.bytes()) {
    throw Error("it claims {} bytes, but shape ({}) of {} takes {}", stated, join(header.shape), header.dtype,
                header.bytes());
  }
  return readElements(reader, std::move(header));
}

std::string tensorRecordHeader(const Tensor& tensor) {
  std::string record;
  const auto put = [&](auto value) { record.append(reinterpret_cast<const char*>(&value), sizeof value); };
  put(kMagic);
  put(uint64_t{0});
  put(kCpuDevice);
  put(int32_t{0});
  put(int32_t{tensor.rank()});
  put(toStored(tensor.dtype()));
  for (const int64_t extent : tensor.shape()) put(extent);
  put(tensor.bytes());
  return record;
}

std::string tensorRecord(const Tensor& tensor) {
  return tensorRecordHeader(tensor).append(tensor.contiguous().data<char>(), tensor.bytes());
}

}  // namespace baton
