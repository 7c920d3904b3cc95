#include <filesystem>

#include "formats/onnx/import.h"
#include "formats/onnx/read/model.h"
#include "formats/tflite/import.h"
#include "formats/tflite/read/model.h"
#include "project/tensors/formats.h"
#include "project/tensors/tensor_file.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

/// A tensor that reaches past its file shows only when its elements are read.
void readElements(const NamedTensors& tensors) {
  const FileParts written = writeSafetensors(tensors, {});
  std::string copy;
  for (const std::string_view part : written.parts()) copy.assign(part);
}

/// Keeps nothing alive, so that a read past libFuzzer's own buffer is seen.
std::shared_ptr<const void> borrowed(std::string_view bytes) {
  return {bytes.data(), [](const void*) {}};
}

}  // namespace

void readTensors(std::string_view bytes) { readElements(parseTensorFile("fuzz", bytes, borrowed(bytes))); }

void importTfliteModel(std::string_view bytes) {
  readElements(importTflite(tflite::parseModel(bytes, borrowed(bytes))).weights);
}

void importOnnxModel(std::string_view bytes) {
  const onnx::Model model = onnx::parseModel(bytes, borrowed(bytes), "model.onnx");
  readElements(importOnnx(model).weights);
}

}  // namespace baton::fuzz
