#include "formats/onnx/save.h"

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "core/ir/traverse.h"
#include "formats/onnx/read/fields.h"
#include "formats/onnx/verbatim/details.h"
#include "formats/onnx/verbatim/graph_reader.h"
#include "formats/onnx/verbatim/operators.h"
#include "formats/onnx/write/encode.h"
#include "project/files.h"

namespace baton::onnx {
namespace {

namespace fs = std::filesystem;

/// Protocol buffers refuse a longer message.
constexpr uint64_t kMostBytes = INT32_MAX;
/// In a model past that, smaller tensors stay in the file, since shape inference reads them there.
constexpr uint64_t kLeastExternalBytes = 1024;

/// The version of the file format that came with a standard opset, but at least that in which initialisers
/// need not be inputs.
int64_t irVersionFor(int64_t opset) {
  constexpr std::pair<int64_t, int64_t> kSince[] = {{25, 13}, {24, 12}, {23, 11}, {21, 10}, {19, 9},
                                                    {15, 8},  {12, 7},  {11, 6},  {10, 5}};
  const auto* found = std::ranges::find_if(kSince, [&](const auto& row) { return row.first <= opset; });
  return found == std::end(kSince) ? 4 : found->second;
}

void addDomainsOf(const Graph& graph, Opsets& opsets) {
  for (const Node& node : graph.nodes) {
    opsets.try_emplace(node.domain, node.domain.empty() ? kDefaultOpset : 1);
    for (const auto& entry : node.attributes) {
      if (entry.second.graph) addDomainsOf(*entry.second.graph, opsets);
    }
  }
}

Model outlineIn(const Function& main) {
  const AttrValue* details = main.attrs.find(kDetails);
  if (!details || details->kind() != AttrValue::Kind::Tensor) return {};
  try {
    return parseOutline(StoredTensor::of("", details->tensor()).byteView());
  } catch (const Error& error) {
    throw Error("the `details` of `@main`: {}; remove that attribute to save the model without them",
                error.what());
  }
}

void write(AtomicFile& file, const Encoded& contents) {
  contents.forEachPiece([&](std::string_view piece) { file.write(piece); });
}

bool isDataOf(const std::string& modelPath, const std::string& dataPath) {
  try {
    return std::ranges::any_of(readModel(modelPath).files,
                               [&](const std::string& file) { return isSameFile(file, dataPath); });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool hasAllWeights(const Module& module, const NamedTensors& weights) {
  const Function& main = *module.findFunction("main");
  std::unordered_set<std::string> stored;
  const Model outline = outlineIn(main);
  for (const StoredTensor& tensor : outline.graph.initializers) stored.insert(tensor.name);
  for (const ExprNode* node : postOrder(main.body())) {
    if (holdsData(*node) && node->children()[0]->is<Var>())
      stored.insert(node->children()[0]->as<Var>().name);
  }
  return std::ranges::none_of(main.params(), [&](const Expr& param) {
    return stored.contains(param->as<Var>().name) && !weights.contains(param->as<Var>().name);
  });
}

Model modelOf(const Module& module, const NamedTensors& weights) {
  const Function* main = module.findFunction("main");
  if (!main) throw Error("the program has no function `@main` to save");
  const Model outline = outlineIn(*main);
  Model model{.graph = graphToSave(*main, module, weights),
              .opsets = opsetsOf(module),
              .functions = localFunctionsOf(module, Purpose::Saving)};
  addDomainsOf(model.graph, model.opsets);
  const auto standard = [](const Opsets& opsets) { return opsets.contains("") ? opsets.at("") : 0; };
  if (const AttrValue* version = main->attrs.find(kIrVersion)) model.irVersion = version->integer();
  if (model.irVersion == 0 || standard(model.opsets) > standard(outline.opsets))
    model.irVersion = std::max(model.irVersion, irVersionFor(standard(model.opsets)));
  for (const auto& entry : fields::model::kDescriptions) {
    if (const AttrValue* text = main->attrs.find(entry.second))
      model.descriptions[std::string(entry.second)] = text->text();
  }
  if (!main->attrs.find(kIrVersion)) model.descriptions.try_emplace("producer_name", "baton");
  if (const AttrValue* metadata = main->attrs.find(kMetadata)) {
    for (const auto& [key, value] : metadata->fields()) model.metadata.emplace_back(key.str(), value.text());
  }
  restoreDetails(model, outline);
  return model;
}

void saveModel(const Model& model, const std::string& path, Outputs outputs) {
  const std::string dataPath = path + ".data";
  ExternalData external{.location = fs::path(dataPath).filename().string()};
  Encoded encoded = encodeModel(model, external);
  if (encoded.size() > kMostBytes) {
    external = {external.location, kLeastExternalBytes};
    encoded = encodeModel(model, external);
  }
  if (encoded.size() > kMostBytes)
    throw Error("cannot write `{}`: even without its weights it has over 2 GB", path);
  outputs.claim(path, FileFormat::Onnx);
  if (external.isUsed)
    outputs.claimIf(
        dataPath, FileFormat::Tensors, [&] { return isDataOf(path, dataPath); },
        "belongs to no model of that name");
  AtomicFile file(path);
  write(file, encoded);
  if (!external.isUsed) return file.commit();
  AtomicFile data(dataPath);
  write(data, external.contents);
  commitTogether(data, file);
}

}  // namespace baton::onnx
