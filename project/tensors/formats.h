// The readers and writers behind `tensor_file.h`. Their errors leave it to the caller to name the file.
#pragma once

#include <string>
#include <vector>

#include "core/ir/tensor_record.h"
#include "project/tensors/tensor_file.h"

namespace baton {

/// A file's contents as a list of pieces, so that tensors are written from where they lie.
class FileParts {
 public:
  void append(std::string bytes);
  void append(const Tensor& tensor);
  void append(const FileParts& other);

  const std::vector<std::string_view>& parts() const { return parts_; }
  uint64_t size() const { return size_; }

 private:
  void append(std::string_view bytes, std::shared_ptr<const void> owner);

  std::vector<std::string_view> parts_;
  std::vector<std::shared_ptr<const void>> owners_;
  uint64_t size_ = 0;
};

/// The numbers' bytes, end to end.
template <class... Numbers>
std::string packedBytes(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

/// The tensor that `read` gives. Puts its name into any error.
template <class Read>
Tensor namingTensor(const std::string& name, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Error("tensor `{}`: {}", name, error.what());
  }
}

template <class Read>
void addTensor(NamedTensors& tensors, const std::string& name, const Read& read) {
  if (!tensors.emplace(name, namingTensor(name, read)).second)
    throw Error("tensor `{}` is there twice", name);
}

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

Tensor readNpy(ByteReader file);
FileParts writeNpy(const Tensor& tensor);

NamedTensors readNpz(const ByteReader& file);
FileParts writeNpz(const NamedTensors& tensors);

NamedTensors readSafetensors(ByteReader file);
TensorMetadata readSafetensorsMetadata(ByteReader file);
FileParts writeSafetensors(const NamedTensors& tensors, const TensorMetadata& metadata);

}  // namespace baton
