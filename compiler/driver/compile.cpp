#include "compiler/driver/compile.h"

#include "compiler/driver/prepare.h"
#include "compiler/host/gpu_accelerator.h"
#include "compiler/lower/pipeline.h"
#include "core/text/printer.h"
#include "project/weights.h"

namespace baton {
namespace {

std::vector<EntryPoint> describeEntryPoints(const Module& module, std::span<const Symbol> names) {
  std::vector<EntryPoint> entries;
  for (const std::vector<Keys>& params : parameterKeys(module, names)) {
    EntryPoint& entry = entries.emplace_back(EntryPoint{names[entries.size()]});
    const std::span<const Type> types = module.find(entry.name)->type().params();
    for (size_t i = 0; i < params.size(); ++i) {
      for (Keys& field : fieldKeys(params[i], types[i])) entry.inputKeys.push_back(std::move(field));
    }
  }
  return entries;
}

/// Takes a module through the stages in order.
class Build {
 public:
  Build(Module source, const BuildSettings& settings) : settings_(settings), options_(settings.options) {
    if (options_.cpu.triple.empty()) options_.cpu = codegen::resolveCpu();
    roots_ = chooseEntryPoints(source, settings.functions);
    entries_ = describeEntryPoints(source, roots_);
    report("optimising");
    module =
        optimizeGraph(prepareToCompile(std::move(source), roots_, settings.config.get()), options_, roots_);
  }

  Build(const Build&) = delete;
  Build& operator=(const Build&) = delete;
  ~Build() { report(""); }

  void lower() {
    report("scheduling kernels");
    module = lowerToKernels(std::move(module), options_);
  }

  KernelTable collectKernels() {
    if (options_.device != Device::Cpu) accelerator = makeAccelerator(options_);
    return {module, roots_, accelerator.get(), settings_.symbolPrefix};
  }

  std::vector<std::string> generate(KernelTable& kernels, codegen::CodeForm form) const {
    report("generating kernels");
    return kernels.compile(options_.cpu, form, [&](size_t done, size_t total) {
      report(strFormat("generating kernel {} of {}", done, total));
    });
  }

  Artifact finish() {
    KernelTable kernels = collectKernels();
    std::vector<std::string> objects = generate(kernels, codegen::CodeForm::Object);
    CodeFacts code{options_.cpu.features, accelerator ? accelerator->finish() : ""};
    code.bytes = static_cast<int64_t>(code.deviceCode.size());
    for (const std::string& object : objects) code.bytes += static_cast<int64_t>(object.size());
    return {options_.cpu,           buildHostProgram(module, entries_, kernels, code),
            std::move(objects),     kernels.symbols(),
            kernels.firstExtern(),  settings_.link,
            settings_.linkIfNeeded, accelerator};
  }

  Module module;
  std::shared_ptr<Accelerator> accelerator;

 private:
  void report(const std::string& step) const {
    if (settings_.progress) settings_.progress(step);
  }

  const BuildSettings& settings_;
  CompileOptions options_;
  std::vector<Symbol> roots_;
  std::vector<EntryPoint> entries_;
};

}  // namespace

Artifact compileModule(Module module, const BuildSettings& settings) {
  Build build(std::move(module), settings);
  build.lower();
  return build.finish();
}

std::string emitStage(Module module, const BuildSettings& settings, Stage stage) {
  Build build(std::move(module), settings);
  if (stage != Stage::Relay) build.lower();
  if (stage <= Stage::Loops) return printModule(build.module);
  KernelTable kernels = build.collectKernels();
  if (stage != Stage::DeviceCode)
    return build
        .generate(kernels, stage == Stage::LlvmIr ? codegen::CodeForm::LlvmIr : codegen::CodeForm::Assembly)
        .front();
  if (!build.accelerator) throw Error("only a GPU target has device code");
  return build.accelerator->text();
}

}  // namespace baton
