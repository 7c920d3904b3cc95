// What a file's extension says about its contents.
#pragma once

#include <cstdint>
#include <string>

namespace baton {

enum class FileFormat : uint8_t {
  Relay,
  Tensors,
  Library,
  Header,
  Page,
  LlvmIr,
  Assembly,
  Ptx,
  OpenCl,
  Onnx,
  TvmParams
};

/// False if the extension names another format. One that names none, as in `libnet.so.1`, suits any.
bool extensionSuits(const std::string& path, FileFormat format);

/// Throws `Error`, with the extensions that would do, unless the path's suits the format.
void requireExtension(const std::string& path, FileFormat format);

}  // namespace baton
