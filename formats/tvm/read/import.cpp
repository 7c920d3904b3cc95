#include "formats/tvm/read/import.h"

#include <filesystem>

#include "core/text/reader.h"
#include "formats/tvm/read/saved_module.h"
#include "formats/tvm/read/tar.h"
#include "project/tensors/tensor_file.h"
#include "project/weights.h"

namespace baton {
namespace {

namespace fs = std::filesystem;
using tvm::TarFiles;

NamedTensors tensorsIn(const TarFiles& files, const std::string& path) {
  const auto found = files.find(path);
  if (found == files.end()) return {};
  return parseTensorFile(path, found->second.rest(), found->second.shared(), TensorAlignment::Any);
}

/// Whether each tensor goes by the name of a parameter of `@main`.
bool suitsProgram(const NamedTensors& tensors, const std::string& text) {
  const Module module = readModule(std::make_shared<SourceFile>("", text)).module;
  const Function* main = module.findFunction("main");
  if (!main) return false;
  KeyedTensors keyed(tensors);
  for (const Keys& keys : parameterKeys(module, *main)) keyed.take(keys);
  return keyed.unusedKeys().empty();
}

/// The paths of the files that lie directly in the folder and have the extension.
std::vector<std::string> pathsIn(const TarFiles& files, const std::string& folder,
                                 std::string_view extension) {
  std::vector<std::string> paths;
  for (const auto& [path, contents] : files) {
    if (path.starts_with(folder) && path.ends_with(extension) &&
        path.find('/', folder.size()) == std::string::npos)
      paths.push_back(path);
  }
  return paths;
}

ImportedModel readModelLibrary(const TarFiles& files, const std::string& root) {
  std::vector<std::string> sources = pathsIn(files, root + "src/", ".relay");
  // Before TVM 0.9 an archive held one module, under this name.
  if (files.contains(root + "src/relay.txt")) sources.push_back(root + "src/relay.txt");
  if (sources.empty())
    throw Error(
        "it holds neither `src/NAME.relay`, as the Model Library Format does, nor TVMC's `model.json`");
  if (sources.size() > 1)
    throw Error("it holds several modules, {}; take one out with `tar`", listNames(sources));
  ImportedModel model{.text = std::string(files.at(sources[0]).rest())};
  // What TVM stores here are the constants of the compiled kernels, folded, laid out anew and renamed.
  for (const std::string& path : pathsIn(files, root + "parameters/", ".params")) {
    NamedTensors tensors = tensorsIn(files, path);
    if (tensors.empty()) continue;
    if (suitsProgram(tensors, model.text)) {
      model.weights = std::move(tensors);
    } else {
      model.warning = strFormat(
          "`{}` is left out: its tensors are those of the compiled kernels, not the "
          "weights that the program names",
          path);
    }
  }
  return model;
}

/// An archive that was unpacked and packed again often has one folder around all else.
std::string rootOf(const TarFiles& files) {
  const std::string first = files.empty() ? "" : files.begin()->first;
  const std::string folder = first.substr(0, first.find('/') + 1);
  return !folder.empty() && folder != "src/" && files.rbegin()->first.starts_with(folder) ? folder : "";
}

ImportedModel importFile(const std::string& path, const ImportOptions& options,
                         FunctionRef<ImportedModel(const ByteReader&)> convert) {
  if (!options.shapes.empty())
    throw Error("`{}` is Relay already; give it other shapes with `baton export --shape`", path);
  const ByteReader file = mapFile(path);
  try {
    ImportedModel model = convert(file);
    model.sources.push_back(path);
    return model;
  } catch (const Error& error) {
    throw Error("cannot import `{}`: {}", path, error.what());
  }
}

}  // namespace

ImportedModel importTvmJson(const std::string& path, const ImportOptions& options) {
  return importFile(path, options, [&](const ByteReader& file) {
    ImportedModel model{.text = tvm::textOfSavedModule(file.rest())};
    const std::string params = fs::path(path).replace_extension(".params").string();
    if (std::error_code absent; fs::is_regular_file(params, absent))
      model.weights = readTensorFile(model.sources.emplace_back(params), TensorAlignment::Any);
    return model;
  });
}

ImportedModel importTvmArchive(const ByteReader& archive) {
  const TarFiles files = tvm::readTar(archive);
  const std::string root = rootOf(files);
  const auto json = files.find(root + "model.json");
  if (json == files.end()) return readModelLibrary(files, root);
  return {tvm::textOfSavedModule(json->second.rest()), tensorsIn(files, root + "model.params")};
}

ImportedModel importTvmArchive(const std::string& path, const ImportOptions& options) {
  return importFile(path, options, [](const ByteReader& file) { return importTvmArchive(file); });
}

}  // namespace baton
