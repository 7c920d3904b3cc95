#include "compiler/driver/request.h"

#include "compiler/driver/bind_state.h"
#include "compiler/driver/inputs.h"
#include "compiler/host/gpu_accelerator.h"
#include "core/ir/source_info.h"
#include "project/bind_weights.h"
#include "project/model_files.h"

namespace baton {
namespace {

int gpuArchNamed(const std::string& name) {
  for (const int number : {75, 80, 86, 87, 89, 90}) {
    if (name == strFormat("sm_{}", number) || name == std::to_string(number)) return number;
  }
  throw Error("the GPU's architecture must be sm_75, sm_80, sm_86, sm_87, sm_89 or sm_90, not `{}`", name);
}

CompileOptions optionsOf(const CompileRequest& request) {
  CompileOptions options;
  options.device = request.device ? *request.device : deviceNamed(request.config->target);
  options.cpu = codegen::resolveCpu(request.triple, request.cpu);
  if (!request.gpuArch.empty()) {
    options.gpuArch = gpuArchNamed(request.gpuArch);
  } else if (options.device == Device::Cuda) {
    options.gpuArch = defaultGpuArchitecture();
  }
  if (request.optLevel < 0 || request.optLevel > 3)
    throw Error("the level of optimisation must be from 0 to 3, not {}", request.optLevel);
  options.optLevel = request.optLevel;
  if (request.precision == Precision::TensorFloat32 && options.device != Device::Cuda)
    throw Error("the precision `tf32` needs the target `cuda`");
  options.precision = request.precision;
  options.fastMath = request.fastMath;
  return options;
}

/// Empty if the weights come from no file.
std::string weightsPathOf(const CompileRequest& request) {
  if (request.weights) return "";
  if (!request.weightsPath.empty() || request.sourcePath.empty()) return request.weightsPath;
  return weightsOf(request.sourcePath, *request.config);
}

KeyedTensors readWeights(const CompileRequest& request) {
  const std::string path = weightsPathOf(request);
  return KeyedTensors(path.empty() ? request.weights.value_or(NamedTensors()) : readWeightsFile(path));
}

}  // namespace

Device deviceNamed(const std::string& name) {
  if (name == "cpu") return Device::Cpu;
  if (name == "cuda") return Device::Cuda;
  if (name == "opencl") return Device::OpenCl;
  throw Error("the target must be one of cpu, cuda, opencl, not `{}`", name);
}

Precision precisionNamed(const std::string& name) {
  if (name == "exact") return Precision::Exact;
  if (name == "bf16") return Precision::BFloat16;
  if (name == "tf32") return Precision::TensorFloat32;
  if (name == "int8") return Precision::Int8;
  throw Error("the precision must be one of exact, bf16, tf32, int8, not `{}`", name);
}

void CompileRequest::protectInputs(Outputs& outputs) const {
  outputs.protect(sourcePath);
  outputs.protectWeightsBeside(sourcePath);
  outputs.protect(weightsPath);
  if (weightsPathOf(*this) == config->params) outputs.protect(config->params);
  for (const auto* bindings : {&config->operatorBindings, &config->compilerBindings}) {
    for (const auto& [name, binding] : *bindings) outputs.protect(binding.file);
  }
  for (const auto* libraries : {&link, &config->link}) {
    for (const std::string& library : *libraries) outputs.protect(library);
  }
}

BoundModule bindRequest(const Module& module, const CompileRequest& request, KeyedTensors* inputs) {
  BoundModule bound{.module = module};
  BuildSettings& settings = bound.settings;
  settings.options = optionsOf(request);
  settings.config = request.config;
  settings.link = request.link;
  if (!request.sourcePath.empty()) settings.linkIfNeeded = request.config->link;
  if (!request.offersEveryFunction) settings.functions = {request.functionName()};

  KeyedTensors weights = readWeights(request);
  if (inputs) {
    for (const std::string& key : inputs->unusedKeys()) weights.erase(key);
    bound.module = bindConstants(std::move(bound.module), *inputs);
  }
  bound.module = bindWeights(std::move(bound.module), request.functionName(), weights);
  bound.module = bindState(std::move(bound.module), request.functionName(), request.state);
  bound.unusedWeights = weights.unusedKeys();
  if (request.makesUpConstants) bound.madeUpConstants = makeUpConstants(bound.module);
  return bound;
}

Executable compileAndLoad(BoundModule bound, const ExternFunctions& externs) {
  std::shared_ptr<const SourceFile> source = bound.module.source ? bound.module.source->file() : nullptr;
  auto artifact = std::make_shared<Artifact>(compileModule(std::move(bound.module), bound.settings));
  return Executable::load(std::move(artifact), std::move(source), externs);
}

}  // namespace baton
