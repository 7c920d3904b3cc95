#include "formats/export/export.h"

#include "core/analysis/purity.h"
#include "core/passes/rewrite/dead_lets.h"
#include "core/syntax/syntax_tree.h"
#include "core/text/printer.h"
#include "formats/export/cut.h"
#include "formats/export/resize.h"
#include "formats/onnx/expand/versions.h"
#include "formats/onnx/import.h"
#include "formats/onnx/lower/lower.h"
#include "formats/onnx/save.h"
#include "formats/tvm/write.h"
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

/// Drops the parameters for weights that the program used, and whose values have been built into other nodes.
Module withoutOrphanedWeights(Module module, const Module& original, const NamedTensors& weights) {
  const Function& main = *module.findFunction("main");
  if (&main == original.find("main")) return module;
  const std::unordered_set<std::string> unused = unusedNames(&main),
                                        wereUnused = unusedNames(original.find("main"));
  Exprs children;
  for (const Expr& param : main.params()) {
    const std::string& name = param->as<Var>().name;
    if (!weights.contains(name) || !unused.contains(name) || wereUnused.contains(name))
      children.push_back(param);
  }
  if (children.size() == main.params().size()) return module;
  std::vector<Type> types;
  for (const Expr& param : children) types.push_back(param->type());
  children.push_back(main.body());
  const Expr copy = main.untypedCopy(std::move(children), main.range());
  copy->setType(Type::function(std::move(types), main.body()->type()));
  module.define("main", copy);
  return module;
}

struct Edited {
  Module module;
  NamedTensors weights;
  ExportReport report;
};

enum class Operators : uint8_t { AsWritten, OnlyOnnx };

/// `errors` are those of the original.
Edited edited(const Module& original, const ExportRequest& request, Operators operators, Outputs& outputs,
              const Diagnostics& errors = {}) {
  if (!original.findFunction("main")) throw Error("the program has no function `@main` to export");
  const int64_t newest = onnx::newestOpsets().at("");
  if (request.opset && (*request.opset < onnx::kOldestWrittenOpset || *request.opset > newest))
    throw Error("the opset must be from {} to {}, not {}", onnx::kOldestWrittenOpset, newest, *request.opset);

  KeyedTensors tensors = readWeights(request, outputs);
  Module module = errors.empty() ? bindConstants(original, tensors) : original;
  NamedTensors weights = takeWeights(module, tensors);
  module = cutGraph(std::move(module), {request.from, request.to, request.shapes}, errors);
  if (!errors.empty()) module = bindConstants(module, tensors);
  ExportReport report{.unusedWeights = tensors.unusedKeys()};

  // A weight that the cut starts at becomes an input.
  for (const std::string& name : request.from) weights.erase(name.substr(name.starts_with('%')));
  // Open sizes are worked out with Relay's operators, which must not get into a model's verbatim text.
  const bool wasVerbatim = onnx::isVerbatim(module);
  module = resizeInputs(std::move(module), request.shapes, weights);
  if (operators == Operators::OnlyOnnx || request.opset || (wasVerbatim && !request.forTvm))
    module = onnx::lowerToOnnx(module, weights, request.opset, report.warnings);
  module = withoutOrphanedWeights(std::move(module), original, weights);
  weights = weightsLeft(module, weights);
  return {std::move(module), std::move(weights), std::move(report)};
}

/// A model gets the text that `import --verbatim` would give for it.
ExportedText asText(Edited program) {
  if (onnx::isVerbatim(program.module) && onnx::hasAllWeights(program.module, program.weights)) {
    ImportedModel model = importOnnx(onnx::modelOf(program.module, program.weights), {.verbatim = true});
    return {std::move(model.text), std::move(model.weights), std::move(program.report)};
  }
  return {formatText(printModule(program.module)), std::move(program.weights), std::move(program.report)};
}

ExportReport write(const Module& module, const ExportRequest& request, Outputs outputs,
                   const Diagnostics& errors) {
  const bool isOnnx = hasExtension(request.output, ".onnx");
  if (!isOnnx && !request.output.ends_with(".relay") && !request.output.ends_with(".rly"))
    throw Error("cannot export to `{}`: end the name in `.onnx` or `.relay`", request.output);
  outputs.protect(request.sourcePath);
  outputs.protectWeightsBeside(request.sourcePath);

  if (request.forTvm) {
    if (isOnnx) throw Error("TVM takes Relay text: end `{}` in `.relay`", request.output);
    if (request.opset) throw Error("an export for TVM has none of ONNX's operators, so it takes no opset");
    Edited model = edited(module, request, Operators::AsWritten, outputs, errors);
    const tvm::WrittenProgram written = tvm::writeProgram(model.module, model.weights);
    tvm::saveProgram(request.output, written, std::move(outputs));
    model.report.warnings = written.warnings;
    return model.report;
  }
  if (isOnnx) {
    const Edited model = edited(module, request, Operators::OnlyOnnx, outputs, errors);
    onnx::saveModel(model.module, model.weights, request.output, std::move(outputs));
    return model.report;
  }
  const ExportedText program = asText(edited(module, request, Operators::AsWritten, outputs, errors));
  saveProgram(request.output, program.text, program.weights, std::move(outputs));
  return program.report;
}

}  // namespace

ExportReport exportModule(const Module& module, const ExportRequest& request, Outputs outputs) {
  return write(module, request, std::move(outputs), {});
}

ExportReport exportProgram(Program program, ExportRequest request, Outputs outputs) {
  request.sourcePath = program.file->name();
  request.config = program.config;
  // The order of effects can be settled only in a program without errors.
  const bool mayCutErrorsAway = (!request.from.empty() || !request.to.empty()) &&
                                hasErrors(program.diagnostics) && !program.syntax->hasErrors() &&
                                (isModel(program) || Purity(program.module).moduleIsPure());
  if (!mayCutErrorsAway) program = requireSound(std::move(program));
  Diagnostics errors, warnings;
  for (const Diagnostic& diagnostic : program.diagnostics)
    (diagnostic.severity == Severity::Error ? errors : warnings).push_back(diagnostic);
  ExportReport report = write(program.module, request, std::move(outputs), errors);
  report.warnings.insert(report.warnings.begin(), warnings.begin(), warnings.end());
  return report;
}

ExportedText exportText(const Module& module, const ExportRequest& request) {
  Outputs outputs;
  return asText(edited(module, request, Operators::AsWritten, outputs));
}

}  // namespace baton
