#include "project/file_formats.h"

#include <algorithm>
#include <filesystem>

#include "core/support/characters.h"
#include "core/support/error.h"

namespace baton {
namespace {

using Extensions = std::vector<std::string_view>;

struct Description {
  FileFormat format;
  std::string_view contents;
  Extensions extensions;
  /// Those that are no lie either, but that a message does not suggest.
  Extensions tolerated;
};

const std::vector<Description>& descriptions() {
  static const std::vector<Description> all{
      {FileFormat::Relay, "Relay text", {".relay"}, {".rly", ".txt"}},
      {FileFormat::Tensors, "tensors", {".npz", ".safetensors"}, {".npy"}},
      {FileFormat::TvmParams, "weights for TVM", {".params"}},
      {FileFormat::Library, "a library", {".so", ".a"}},
      {FileFormat::Header, "a header", {".h"}},
      {FileFormat::Page, "a web page", {".html"}, {".htm", ".txt"}},
      {FileFormat::LlvmIr, "LLVM IR", {".ll"}, {".txt"}},
      {FileFormat::Assembly, "assembly", {".s"}, {".S", ".asm", ".txt"}},
      {FileFormat::Ptx, "PTX", {".ptx"}, {".txt"}},
      {FileFormat::OpenCl, "OpenCL source", {".cl"}, {".txt"}},
      {FileFormat::Onnx, "an ONNX model", {".onnx"}},
  };
  return all;
}

/// Formats that are likely to lie near a model, and that none of the descriptions has.
constexpr std::string_view kOtherExtensions[] = {
    // Models and data.
    ".ort", ".tflite", ".pb", ".pt", ".pth", ".ckpt", ".gguf", ".h5", ".keras", ".pkl", ".mlir", ".csv",
    ".tsv", ".json", ".toml", ".yaml", ".yml", ".xml", ".ini",
    // Source code.
    ".c", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu", ".py", ".pyi", ".ipynb", ".rs", ".go", ".java", ".js",
    ".ts", ".sh", ".cmake", ".mk", ".css",
    // Compiled code.
    ".o", ".obj", ".bc", ".cubin", ".dll", ".dylib", ".lib", ".exe", ".wasm",
    // Documents, media and archives.
    ".md", ".rst", ".tex", ".pdf", ".svg", ".dot", ".png", ".jpg", ".jpeg", ".gif", ".wav", ".zip", ".tar",
    ".gz", ".tgz", ".xz"};

template <class Range>
bool lists(const Range& extensions, std::string_view extension) {
  return std::find(std::begin(extensions), std::end(extensions), extension) != std::end(extensions);
}

bool allows(const Description& description, std::string_view extension) {
  return lists(description.extensions, extension) || lists(description.tolerated, extension);
}

const Description& describe(FileFormat format) {
  return *std::find_if(descriptions().begin(), descriptions().end(),
                       [&](const Description& description) { return description.format == format; });
}

}  // namespace

bool extensionSuits(const std::string& path, FileFormat format) {
  std::string extension = std::filesystem::path(path).extension().string();
  if (allows(describe(format), extension)) return true;
  for (char& c : extension) c = isAsciiLetter(c) ? static_cast<char>(c | 0x20) : c;
  // Models are read whatever the case of their extension, so they can be saved under it again.
  if (format == FileFormat::Onnx && allows(describe(format), extension)) return true;
  return !lists(kOtherExtensions, extension) &&
         std::none_of(descriptions().begin(), descriptions().end(),
                      [&](const Description& other) { return allows(other, extension); });
}

void requireExtension(const std::string& path, FileFormat format) {
  if (!path.empty() && path != "-" && extensionSuits(path, format)) return;
  const Description& description = describe(format);
  throw Error("cannot write {} to `{}`: end the name in `{}`", description.contents, path,
              join(description.extensions, "` or `"));
}

}  // namespace baton
