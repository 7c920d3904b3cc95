// Decoding the tensors of an ONNX file, wherever their elements are.
#pragma once

#include "core/support/byte_reader.h"
#include "formats/onnx/read/model.h"
#include "formats/onnx/read/wire.h"

namespace baton::onnx {

/// Throws `Error` unless that many bytes are the elements of such a tensor.
void requireByteCount(const StoredTensor& tensor, uint64_t count);

/// Whether a file's dense tensors come with their elements.
enum class Elements : uint8_t { Read, Absent };

/// It keeps the files that hold the elements.
class TensorDecoder {
 public:
  /// Without the model's path, external data is refused.
  TensorDecoder(std::shared_ptr<const void> owner, std::optional<std::string> modelPath, Elements elements)
      : owner_(std::move(owner)), modelPath_(std::move(modelPath)), elements_(elements) {}

  StoredTensor dense(Message message) { return decode(std::move(message), elements_); }
  StoredTensor sparse(Message message);
  /// Of the external data so far.
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  using Entries = std::map<std::string, std::string>;
  StoredTensor decode(Message message, Elements elements);
  ByteReader externalBytes(const Entries& entries, const StoredTensor& tensor);

  std::shared_ptr<const void> owner_;
  std::optional<std::string> modelPath_;
  Elements elements_;
  std::map<std::string, ByteReader> files_;
  std::vector<std::string> paths_;
};

}  // namespace baton::onnx
