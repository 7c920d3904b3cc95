#include "formats/onnx/import.h"

#include <algorithm>

#include "core/passes/given_sizes.h"
#include "core/text/printer.h"
#include "formats/onnx/expand/graph.h"
#include "formats/onnx/inputs.h"
#include "formats/onnx/verbatim/forms.h"
#include "formats/onnx/verbatim/text.h"
#include "formatter/formatter.h"
#include "project/results.h"
#include "project/save_program.h"

namespace baton {
namespace {

using onnx::Defaults;
using onnx::Refusal;

ImportedModel convertModel(const onnx::Model& model, const Defaults& defaults, const ImportOptions& options) {
  try {
    onnx::Inputs inputs(parametersOf(model.graph, defaults), defaults, options);
    // Some graphs have a rank only because their names agree, as when an `If` compares two extents.
    onnx::ProgramBuilder builder(inputs.nameAxes(inputs.findTies(model).value_or(inputs.tiesByName())));
    const onnx::Values outputs =
        convertGraph(builder, model.graph, {model.opsets, model.functions}, inputs.declare(builder));
    if (outputs.empty()) throw Refusal("the model has no outputs");
    std::vector<AttrValue> names;
    for (const onnx::Port& port : model.graph.outputs) names.emplace_back(port.name);
    auto [module, weights] = builder.finish(outputs.size() == 1 ? outputs[0] : builder.tuple(outputs),
                                            {{kResultNames, AttrValue::list(std::move(names))}});
    return {formatText(printModule(module)), std::move(weights), model.files};
  } catch (const Refusal& refusal) {
    throw UnsupportedModel("{}", refusal.what());
  }
}

/// The parameters get the types that a plain import gives them. Nothing is refused.
onnx::ShownInputs shownInputsOf(const onnx::Model& model, const Defaults& defaults,
                                const ImportOptions& options) {
  std::vector<onnx::Port> ports = parametersOf(model.graph, defaults);
  const auto lacksType = [&](const onnx::Port& port) {
    return !options.shapes.contains(port.name) && !typeOfPort(port, [](size_t) { return Extent::unknown(); });
  };
  const bool hasAllTypes = std::erase_if(ports, lacksType) == 0;
  onnx::Inputs inputs(ports, defaults, options);
  std::optional<onnx::Ties> ties;
  try {
    if (hasAllTypes) ties = inputs.findTies(model);
  } catch (const Error&) {
    // A limit that the graph passes is reported where it is checked.
  }
  if (!ties && !defaults.empty()) return shownInputsOf(model, {}, options);
  inputs.nameAxes(ties.value_or(inputs.tiesByName()));
  onnx::ShownInputs shown;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!ports[i].shape) ports[i].shape.emplace(options.shapes.at(ports[i].name).size());
    shown.types[ports[i].name] = typeOfPort(ports[i], [&](size_t axis) { return inputs.extentAt(i, axis); });
  }
  for (const auto& entry : defaults) shown.defaults.insert(entry.first);
  return shown;
}

}  // namespace

void ImportOptions::addShape(const std::string& written) { addGivenSize(shapes, written); }

ImportedModel importOnnx(const onnx::Model& model, const ImportOptions& options) {
  const Defaults defaults = defaultsOf(model);
  if (options.verbatim) {
    auto [text, weights] = verbatimText(model, shownInputsOf(model, defaults, options));
    return {std::move(text), std::move(weights), model.files};
  }
  try {
    return convertModel(model, defaults, options);
  } catch (const UnsupportedModel&) {
    if (defaults.empty()) throw;
    // A node may need a constant, such as the position in a sequence. The defaults then stop being inputs.
    return convertModel(model, {}, options);
  }
}

ImportedModel importOnnx(const std::string& path, const ImportOptions& options) {
  const onnx::Model model = onnx::readModel(path);
  try {
    return importOnnx(model, options);
  } catch (const UnsupportedModel& error) {
    throw UnsupportedModel("cannot import `{}`: {}", path, error.what());
  } catch (const Error& error) {
    throw Error("cannot import `{}`: {}", path, error.what());
  }
}

void saveImported(const ImportedModel& model, const std::string& path, Outputs outputs) {
  for (const std::string& source : model.sources) outputs.protect(source);
  saveProgram(path, model.text, model.weights, std::move(outputs));
}

}  // namespace baton
