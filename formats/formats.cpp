#include "formats/formats.h"

#include <mutex>

#include "core/passes/manager/registry.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "formats/onnx/verbatim/operators.h"
#include "formats/onnx/verbatim/typing.h"
#include "formats/tflite/import.h"
#include "formats/tvm/read/import.h"
#include "project/model_files.h"

namespace baton {
namespace {

struct Importer {
  std::string_view extension;
  ImportedModel (*convert)(const std::string& path, const ImportOptions& options);
};

constexpr Importer kImporters[] = {{".onnx", importOnnx},         {".tflite", importTflite},
                                   {".json", importTvmJson},      {".tar", importTvmArchive},
                                   {".tar.gz", importTvmArchive}, {".tgz", importTvmArchive}};

/// Only ONNX has a verbatim form. The other importers pass over the option.
OpenedModel open(const std::string& path) {
  ImportedModel model = importModel(path, {.verbatim = true});
  return {std::make_shared<SourceFile>(path, std::move(model.text)), std::move(model.weights),
          std::move(model.sources)};
}

}  // namespace

ImportedModel importModel(const std::string& path, const ImportOptions& options) {
  for (const Importer& importer : kImporters) {
    if (hasExtension(path, importer.extension)) return importer.convert(path, options);
  }
  return importOnnx(path, options);
}

void installFormats() {
  static std::once_flag once;
  std::call_once(once, [] {
    setDialectOperators(onnx::operatorRecords);
    DialectTyper::install(onnx::makeTyper);
    registerPass(onnx::expandOnnxPass());
    for (const Importer& importer : kImporters) addModelFormat({importer.extension, open});
  });
}

}  // namespace baton
