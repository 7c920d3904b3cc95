#include "core/text/metadata/stored_tensor.h"

#include <mutex>
#include <optional>

#include "core/ir/tensor_record.h"
#include "core/text/metadata/base64.h"

namespace baton {
namespace {

class StoredTensor final : public ConstantData {
 public:
  StoredTensor(std::string_view base64, std::shared_ptr<const void> owner, std::string metaName)
      : base64_(base64), owner_(std::move(owner)), metaName_(std::move(metaName)) {
    constexpr size_t kLongestHead = 40 + 8 * kMostStoredAxes;
    const size_t size = decodedSize(base64_);
    std::string head(std::min(size, kLongestHead), '\0');
    if (size == 0 || !decodeBase64(base64_, 0, head)) throw Error("it is not valid base64");
    ByteReader reader(head);
    TensorHeader header = readTensorRecordHeader(reader);
    const auto stated = reader.read<int64_t>();
    offset_ = head.size() - reader.rest().size();
    if (stated != header.bytes() || size - offset_ < stated) {
      throw Error("it claims {} bytes and holds {}, but its shape takes {}", stated, size - offset_,
                  header.bytes());
    }
    type_ = Type::tensor(std::move(header.shape), header.dtype);
  }

  const Tensor* value() const override {
    const std::lock_guard lock(mutex_);
    if (!value_) value_ = decode();
    return &*value_;
  }
  bool hasValue() const override { return true; }
  Tensor valueInPassing() const override {
    const std::lock_guard lock(mutex_);
    return value_ ? *value_ : decode();
  }
  Type type() const override { return type_; }
  std::string metaName() const override { return metaName_; }

 private:
  /// Decodes straight into aligned memory.
  Tensor decode() const {
    Tensor tensor = Tensor::uninitialized(type_.dtype(), type_.shape());
    const std::span<char> bytes(tensor.mutableData<char>(), tensor.bytes());
    if (!decodeBase64(base64_, offset_, bytes)) {
      throw ProgramError("invalid-metadata", strFormat("`{}` is damaged: it is not valid base64", metaName_),
                         {});
    }
    ByteReader reader({bytes.data(), bytes.size()}, tensor.storage());
    return readElements(reader, {type_.dtype(), type_.shape()});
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

}  // namespace baton
