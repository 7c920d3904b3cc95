#include "formats/formats.h"

#include <mutex>

#include "core/passes/manager/registry.h"
#include "formats/onnx/import.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "formats/onnx/verbatim/operators.h"
#include "formats/onnx/verbatim/typing.h"
#include "project/model_files.h"

namespace baton {
namespace {

OpenedModel opened(const std::string& path, ImportedModel model) {
  return {std::make_shared<SourceFile>(path, std::move(model.text)), std::move(model.weights),
          std::move(model.sources)};
}

OpenedModel openOnnx(const std::string& path) { return opened(path, importOnnx(path, {.verbatim = true})); }

}  // namespace

void installFormats() {
  static std::once_flag once;
  std::call_once(once, [] {
    setDialectOperators(onnx::operatorRecords);
    DialectTyper::install(onnx::makeTyper);
    registerPass(onnx::expandOnnxPass());
    addModelFormat({".onnx", openOnnx});
  });
}

}  // namespace baton
