#include "formats/tflite/import.h"

#include <algorithm>

#include "core/support/system/files.h"
#include "core/text/printer.h"
#include "core/types/limits.h"
#include "formats/tflite/convert/graph.h"
#include "formatter/formatter.h"

namespace baton {
namespace {

/// An axis that the options leave open is named by its place.
Shape inputShape(const tflite::TensorDef& def, size_t position, const ImportOptions& options) {
  const auto given = options.shapes.find(def.name);
  if (given == options.shapes.end()) return def.shape;
  Shape shape = given->second;
  if (shape.size() != def.shape.size())
    throw Error("the input `{}` has rank {}, but is given the shape {}", def.name, def.shape.size(),
                shapeText(shape));
  if (const std::optional<std::string> excess = shapePastLimit(shape)) throw Error("{}", *excess);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0)
      shape[axis] = Extent::named(axis == 0 ? "batch" : strFormat("size_{}_{}", position, axis)).dim();
  }
  return shape;
}

onnx::Values declareInputs(const tflite::Subgraph& graph, const ImportOptions& options,
                           tflite::Parameters& parameters) {
  std::vector<std::string> names;
  for (const int64_t input : graph.inputs) names.push_back(graph.tensors[input].name);
  for (const auto& entry : options.shapes) {
    if (!std::ranges::count(names, entry.first))
      throw Error("the model has no input `{}`; it has {}", entry.first, join(names));
  }
  onnx::Values inputs;
  for (const int64_t input : graph.inputs) {
    const tflite::TensorDef& def = graph.tensors[input];
    if (!def.obstacle.empty())
      throw onnx::Refusal("the input `{}` cannot be taken: {}", def.name, def.obstacle);
    const Type type = Type::tensor(inputShape(def, inputs.size(), options), def.type.dtype);
    // TVM prints an empty name as `%v`, so a file of inputs may use either key.
    inputs.push_back(parameters.add(def.name, "v", type));
  }
  return inputs;
}

/// Converters write 1 for an open extent, which may be too small for the model's own windows.
std::string adviceOnShapes(const tflite::Subgraph& graph, const ImportOptions& options) {
  std::string advice;
  for (const int64_t input : graph.inputs) {
    const tflite::TensorDef& def = graph.tensors[input];
    if (def.hasOpenExtents && !options.shapes.contains(def.name))
      advice +=
          strFormat("\nThe input `{}` was taken to have the shape {}; `import --shape` gives it another.",
                    def.name, shapeText(def.shape));
  }
  return advice;
}

}  // namespace

ImportedModel importTflite(const tflite::Model& model, const ImportOptions& options) {
  try {
    onnx::ProgramBuilder builder({});
    tflite::Parameters parameters(builder);
    const onnx::Values results =
        convertModel(builder, parameters, model, declareInputs(model.subgraphs[0], options, parameters));
    if (results.empty()) throw onnx::Refusal("the model has no outputs");
    auto [module, weights] = builder.finish(results.size() == 1 ? results[0] : builder.tuple(results));
    return {formatText(printModule(module)), std::move(weights)};
  } catch (const onnx::Refusal& refusal) {
    throw UnsupportedModel("{}{}", refusal.what(), adviceOnShapes(model.subgraphs[0], options));
  }
}

ImportedModel importTflite(const std::string& path, const ImportOptions& options) {
  const ByteReader file = mapFile(path);
  try {
    ImportedModel model = importTflite(tflite::parseModel(file.rest(), file.shared()), options);
    model.sources = {path};
    return model;
  } catch (const UnsupportedModel& error) {
    throw UnsupportedModel("cannot import `{}`: {}", path, error.what());
  } catch (const Error& error) {
    throw Error("cannot import `{}`: {}", path, error.what());
  }
}

}  // namespace baton
