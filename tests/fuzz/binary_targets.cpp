#include "core/syntax/syntax_tree.h"
#include "formats/onnx/expand/versions.h"
#include "formats/onnx/import.h"
#include "formats/onnx/lower/lower.h"
#include "formats/onnx/read/model.h"
#include "formats/onnx/save.h"
#include "formats/onnx/write/encode.h"
#include "formats/tflite/import.h"
#include "formats/tflite/read/model.h"
#include "formats/tvm/read/import.h"
#include "formats/tvm/read/saved_module.h"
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

void saveAndReopen(const Module& module, const NamedTensors& weights) {
  onnx::ExternalData inside;
  const std::string saved = encodeModel(onnx::modelOf(module, weights), inside).str();
  try {
    onnx::parseModel(saved, borrowed(saved), "saved.onnx");
  } catch (const Error& error) {
    BATON_UNREACHABLE(error.what());
  }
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

void importSavedJson(std::string_view json) { checkText(tvm::textOfSavedModule(json)); }

void importArchive(std::string_view bytes) {
  const ImportedModel model = importTvmArchive(ByteReader(bytes, borrowed(bytes)));
  readElements(model.weights);
  checkText(model.text);
}

void openAndSaveOnnx(std::string_view bytes) {
  const ImportedModel model =
      importOnnx(onnx::parseModel(bytes, borrowed(bytes), "model.onnx"), {.verbatim = true});
  const Program program = programOf(model.text);
  BATON_CHECK(!program.syntax->hasErrors(), "a model's verbatim text parses");
  saveAndReopen(program.module, model.weights);
}

void exportOnnx(std::string_view text) {
  const Program program = requireSound(programOf(text));
  if (!program.module.findFunction("main")) return;
  const int64_t opsets = onnx::newestOpsets().at("") - onnx::kOldestWrittenOpset + 1;
  Diagnostics warnings;
  saveAndReopen(
      onnx::lowerToOnnx(program.module, {}, onnx::kOldestWrittenOpset + std::ssize(text) % opsets, warnings),
      {});
}

}  // namespace baton::fuzz
