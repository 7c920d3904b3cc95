// Encoding a model as an ONNX file.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/support/function_ref.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// Bytes in pieces, of which the large ones stay in their tensors, so that weights are not copied.
class Encoded {
 public:
  void append(std::string_view bytes);
  void append(const Tensor& bytes);
  void append(const Encoded& other);
  uint64_t size() const { return size_; }
  void forEachPiece(FunctionRef<void(std::string_view)> visit) const;
  std::string str() const;

 private:
  std::vector<std::variant<std::string, Tensor>> pieces_;
  uint64_t size_ = 0;
};

/// The file that takes the elements of external tensors.
struct ExternalData {
  /// Its name beside the model. If that is empty, those tensors go into the model.
  std::string location;
  /// A tensor of this many bytes goes there, whatever its `storage` says.
  uint64_t leastBytesToMove = UINT64_MAX;
  Encoded contents;
  bool isUsed = false;
};

Encoded encodeModel(const Model& model, ExternalData& external);

/// What `parseOutline` and `parseAttribute` read.
std::string encodeOutline(const Model& model);
std::string encodeAttribute(const Attribute& attribute);

}  // namespace baton::onnx
