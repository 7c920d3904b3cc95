#include "project/tensors/formats.h"

namespace baton {

void FileParts::append(std::string_view bytes, std::shared_ptr<const void> owner) {
  parts_.push_back(bytes);
  owners_.push_back(std::move(owner));
  size_ += bytes.size();
}

void FileParts::append(std::string bytes) {
  const auto kept = std::make_shared<const std::string>(std::move(bytes));
  append(*kept, kept);
}

void FileParts::append(const Tensor& tensor) {
  const Tensor rowMajor = tensor.contiguous();
  append(std::string_view(rowMajor.data<char>(), rowMajor.bytes()), rowMajor.storage());
}

void FileParts::append(const FileParts& other) {
  for (size_t i = 0; i < other.parts_.size(); ++i) append(other.parts_[i], other.owners_[i]);
}

}  // namespace baton
