#include "core/text/stored_tensor.h"

#include <mutex>
#include <optional>

#include "core/support/error.h"
#include "core/text/base64.h"

namespace baton {
namespace {

constexpr uint64_t kMagic = 0xDD5E40F096B4A13F;
constexpr int32_t kMaxStoredRank = 64;

/// The start of a record. The shape, the number of bytes and the elements follow.
struct Header {
  uint64_t magic = kMagic;
  uint64_t reserved = 0;
  int32_t deviceType = 1;
  int32_t deviceId = 0;
  int32_t rank = 0;
  uint8_t code = 0;
  uint8_t bits = 0;
  int16_t lanes = 1;
};

/// TVM stores a bool as a `uint1`, and numbers its 8-bit floats one below Baton.
DType dtypeIn(const Header& header) {
  if (header.code == DType::UInt && header.bits == 1) return kBool.withLanes(header.lanes);
  const bool isFloat8 = header.code == 6 || header.code == 7;
  return {static_cast<uint8_t>(header.code + isFloat8), header.bits, header.lanes};
}

Header headerOf(const Tensor& tensor) {
  const DType dtype = tensor.dtype().isBool() ? DType{DType::UInt, 1} : tensor.dtype();
  const bool isFloat8 = dtype.code == DType::E4M3Float || dtype.code == DType::E5M2Float;
  return {.rank = tensor.rank(),
          .code = static_cast<uint8_t>(dtype.code - isFloat8),
          .bits = dtype.bits,
          .lanes = tensor.dtype().lanes};
}

template <class T>
std::span<char> bytesOf(T* items, size_t count) {
  return {reinterpret_cast<char*>(items), count * sizeof(T)};
}

class StoredTensor final : public ConstantData {
 public:
  StoredTensor(std::string_view base64, std::shared_ptr<const void> owner, std::string metaName)
      : base64_(base64), owner_(std::move(owner)), metaName_(std::move(metaName)) {
    Header header;
    if (!decodeBase64(base64_, 0, bytesOf(&header, 1)) || header.magic != kMagic)
      throw Error("it is not a tensor record");
    if (header.rank < 0 || header.rank > kMaxStoredRank) throw Error("it claims a rank of {}", header.rank);
    Shape shape(header.rank + 1);
    if (!decodeBase64(base64_, sizeof header, bytesOf(shape.data(), shape.size())))
      throw Error("its shape is cut short");
    offset_ = sizeof header + shape.size() * sizeof(int64_t);
    const int64_t bytes = shape.back();
    shape.pop_back();
    const DType dtype = dtypeIn(header);
    if (dtype.bits == 0 || dtype.lanes < 1 || dtype.code > DType::E5M2Float || dtype.code == 5)
      throw Error("its element type is unknown");
    const std::optional<int64_t> count = elementCount(shape);
    if (!count || bytes % dtype.bytes() != 0 || bytes / dtype.bytes() != *count) {
      throw Error("it claims {} bytes for the shape ({}) of {}", bytes, join(shape), dtype);
    }
    if (decodedSize(base64_) - offset_ < static_cast<uint64_t>(bytes))
      throw Error("its elements are cut short");
    type_ = Type::tensor(std::move(shape), dtype);
  }

  const Tensor* value() const override {
    const std::lock_guard lock(mutex_);
    if (!value_) value_ = decode();
    return &*value_;
  }
  Type type() const override { return type_; }
  std::string metaName() const override { return metaName_; }

 private:
  Tensor decode() const {
    Tensor tensor = Tensor::uninitialized(type_.dtype(), type_.shape());
    const std::span<char> bytes(tensor.mutableData<char>(), tensor.bytes());
    if (!decodeBase64(base64_, offset_, bytes)) {
      throw ProgramError("invalid-metadata", strFormat("`{}` is damaged: it is not valid base64", metaName_),
                         {});
    }
    // Compiled code relies on a bool being 0 or 1.
    for (size_t i = 0; type_.dtype().isBool() && i < bytes.size(); ++i) bytes[i] = bytes[i] != 0;
    return tensor;
  }

  std::string_view base64_;
  std::shared_ptr<const void> owner_;
  std::string metaName_;
  size_t offset_ = 0;
  Type type_;
  mutable std::mutex mutex_;
  mutable std::optional<Tensor> value_;
};

}  // namespace

std::shared_ptr<const ConstantData> readStoredTensor(std::string_view base64,
                                                     std::shared_ptr<const void> owner,
                                                     std::string metaName) {
  return std::make_shared<StoredTensor>(base64, std::move(owner), std::move(metaName));
}

void appendStoredTensor(std::string& text, const Tensor& tensor) {
  Header header = headerOf(tensor);
  Shape sizes = tensor.shape();
  sizes.push_back(tensor.bytes());
  std::string head(bytesOf(&header, 1).data(), sizeof header);
  head.append(bytesOf(sizes.data(), sizes.size()).data(), sizes.size() * sizeof(int64_t));
  const Tensor dense = tensor.contiguous();
  appendBase64(text, std::move(head), {dense.data<char>(), static_cast<size_t>(dense.bytes())});
}

}  // namespace baton
