#include "formats/export/export.h"

#include <filesystem>

#include "core/text/printer.h"
#include "formats/export/cut.h"
#include "formats/onnx/save.h"
#include "formatter/formatter.h"
#include "project/bind_weights.h"
#include "project/model_files.h"
#include "project/save_program.h"

namespace baton {
namespace {

KeyedTensors readWeights(const ExportRequest& request, Outputs& outputs) {
  if (request.weights) return KeyedTensors(*request.weights);
  const bool isNamed = !request.weightsPath.empty() || request.sourcePath.empty();
  const std::string path = isNamed ? request.weightsPath : weightsOf(request.sourcePath, *request.config);
  outputs.protect(path);
  return KeyedTensors(path.empty() ? NamedTensors() : readWeightsFile(path));
}

/// The weights of the parameters of `@main`, each under its parameter's own name.
NamedTensors takeWeights(const Module& module, KeyedTensors& tensors) {
  const Function& main = *module.findFunction("main");
  const std::vector<Keys> keys = parameterKeys(module, main);
  NamedTensors weights;
  for (size_t i = 0; i < keys.size(); ++i) {
    const std::vector<Keys> fields = fieldKeys(keys[i], main.param(i).type());
    const std::vector<Type> types = flattenTuple(main.param(i).type());
    for (size_t field = 0; field < fields.size(); ++field) {
      const std::string& name = fields[field].front();
      if (const Tensor* tensor = tensors.take(fields[field]))
        weights[name] = requireFit(*tensor, types[field], strFormat("the weight `{}`", name));
    }
  }
  return weights;
}

/// Those of the weights that `@main` still has parameters for.
NamedTensors weightsLeft(const Module& module, const NamedTensors& weights) {
  NamedTensors left;
  for (const Expr& param : module.findFunction("main")->params()) {
    for (const Keys& keys : fieldKeys({param->as<Var>().name}, param->type())) {
      if (const auto found = weights.find(keys.front()); found != weights.end()) left.insert(*found);
    }
  }
  return left;
}

}  // namespace

ExportReport exportModule(const Module& original, const ExportRequest& request, Outputs outputs) {
  const std::string extension = std::filesystem::path(request.output).extension().string();
  if (extension != ".relay" && extension != ".rly" && extension != ".onnx")
    throw Error("cannot export to `{}`: end the name in `.onnx` or `.relay`", request.output);
  if (!original.findFunction("main")) throw Error("the program has no function `@main` to export");
  outputs.protect(request.sourcePath);
  outputs.protectWeightsBeside(request.sourcePath);

  KeyedTensors tensors = readWeights(request, outputs);
  Module module = bindConstants(original, tensors);
  NamedTensors weights = takeWeights(module, tensors);
  ExportReport report{.unusedWeights = tensors.unusedKeys()};

  module = cutGraph(std::move(module), request.from, request.to);
  // A weight that the cut starts at becomes an input.
  for (const std::string& name : request.from) weights.erase(name.substr(name.starts_with('%')));
  weights = weightsLeft(module, weights);
  if (extension == ".onnx") {
    onnx::saveModel(module, weights, request.output, std::move(outputs));
  } else {
    saveProgram(request.output, formatText(printModule(module)), weights, std::move(outputs));
  }
  return report;
}

}  // namespace baton
