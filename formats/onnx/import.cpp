#include "formats/onnx/import.h"

#include <algorithm>

#include "core/passes/given_sizes.h"
#include "core/text/printer.h"
#include "formats/onnx/expand/graph.h"
#include "formats/onnx/inputs.h"
#include "formatter/formatter.h"
#include "project/save_program.h"

namespace baton {
namespace {

using onnx::Defaults;
using onnx::Refusal;

/// Converts the graph once just to see which axes of the inputs its nodes need to agree.
onnx::Ties findTies(const onnx::Model& model, const onnx::Inputs& inputs) {
  onnx::ProgramBuilder trial(inputs.statements());
  try {
    if (inputs.mayHaveTies()) convertGraph(trial, model, inputs.declare(trial));
    return trial.ties();
  } catch (const Refusal&) {
    // Some graphs have a rank only because their names agree, as when an `If` compares two extents.
    return inputs.tiesByName();
  }
}

ImportedModel convertModel(const onnx::Model& model, const Defaults& defaults, const ImportOptions& options) {
  try {
    onnx::Inputs inputs(model.graph, defaults, options);
    onnx::ProgramBuilder builder(inputs.nameAxes(findTies(model, inputs)));
    const onnx::Values outputs = convertGraph(builder, model, inputs.declare(builder));
    if (outputs.empty()) throw Refusal("the model has no outputs");
    auto [module, weights] = builder.finish(outputs.size() == 1 ? outputs[0] : builder.tuple(outputs));
    return {formatText(printModule(module)), std::move(weights), model.files};
  } catch (const Refusal& refusal) {
    throw UnsupportedModel("{}", refusal.what());
  }
}

}  // namespace

void ImportOptions::addShape(const std::string& written) { addGivenSize(shapes, written); }

ImportedModel importOnnx(const onnx::Model& model, const ImportOptions& options) {
  const Defaults defaults = defaultsOf(model);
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
