// Files of named tensors: `.npz`, `.npy`, `.safetensors` and TVM's `.params`.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "core/ir/tensor.h"
#include "core/support/system/files.h"

namespace baton {

class AtomicFile;

using TensorMetadata = std::map<std::string, std::string>;

/// NumPy and TVM put elements at any offset in a file, so they cannot always be used in place.
enum class TensorAlignment {
  /// Elements at addresses that their type forbids are copied.
  Natural,
  /// They are left in the file, for callers that use `Tensor`'s methods and `memcpy` alone.
  Any,
};

/// Reads a file of any of the four formats, which its first bytes tell apart. The tensors are views of the
/// mapped file where possible, and strided if it has them in Fortran order. The one tensor of a `.npy` file
/// is named after the file. Throws `Error`, naming the file and the tensor at fault.
NamedTensors readTensorFile(const std::string& path, TensorAlignment alignment = TensorAlignment::Natural);

/// As `readTensorFile`, for bytes that `owner` keeps alive.
NamedTensors parseTensorFile(const std::string& path, std::string_view bytes,
                             std::shared_ptr<const void> owner,
                             TensorAlignment alignment = TensorAlignment::Natural);

/// Replaces the file atomically: `.safetensors` or `.params` if the path ends so, `.npy` likewise (for one
/// tensor), else `.npz`. NumPy's formats get bfloat16 as float32. Throws `Error`.
void writeTensorFile(const std::string& path, const NamedTensors& tensors);
/// The same, but leaves the commit to the caller. Only `.safetensors` has a place for the metadata.
void writeTensors(AtomicFile& file, const NamedTensors& tensors, const TensorMetadata& metadata = {});

}  // namespace baton
