// Writing an imported model's two files.
#include <algorithm>
#include <filesystem>

#include "compiler/import/import.h"
#include "project/files.h"
#include "project/tensors/tensor_file.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

bool hasSameKeys(const std::string& path, const NamedTensors& weights) {
  try {
    const NamedTensors stored = readTensorFile(path, TensorAlignment::Any);
    return std::equal(stored.begin(), stored.end(), weights.begin(), weights.end(),
                      [](const auto& a, const auto& b) { return a.first == b.first; });
  } catch (const Error&) {
    return false;
  }
}

void requireReplaceable(const ImportedModel& model, const std::string& path, const std::string& weightsPath) {
  std::error_code ignored;
  const bool exists = fs::exists(path, ignored);
  if (path.empty() || path == "-" || (exists && !fs::is_regular_file(path)))
    throw Error("cannot write to `{}`: the weights go beside the text, so name a file", path);
  if (weightsPath == path) throw Error("`{}` is where the weights go; name the text `.relay`", path);
  for (const std::string& source : model.sources) {
    for (const std::string& output : {path, weightsPath}) {
      if (fs::equivalent(source, output, ignored))
        throw Error("`{}` is the model itself, or its external data; name another output", output);
    }
  }
  // Published models often have a framework's own `model.safetensors` beside `model.onnx`.
  if (!exists && fs::exists(weightsPath, ignored) && !hasSameKeys(weightsPath, model.weights))
    throw Error("the weights would replace `{}`, which holds something else; move it, or name another output",
                weightsPath);
}

}  // namespace

void saveImported(const ImportedModel& model, const std::string& path) {
  const std::string weightsPath = fs::path(path).replace_extension(".safetensors").string();
  requireReplaceable(model, path, weightsPath);
  AtomicFile text(path), weights(weightsPath);
  text.write(model.text);
  writeTensors(weights, model.weights);
  commitTogether(weights, text);
}

}  // namespace baton
