#include "compiler/driver/compile.h"

#include "compiler/driver/pipeline.h"
#include "compiler/driver/prepare.h"
#include "compiler/lower/state.h"
#include "core/text/printer.h"
#include "project/results.h"
#include "project/weights.h"

namespace baton {
namespace {

std::vector<EntryPoint> describeEntryPoints(const Module& module, std::span<const Symbol> names) {
  std::vector<EntryPoint> entries;
  for (const std::vector<Keys>& params : parameterKeys(module, names)) {
    EntryPoint& entry = entries.emplace_back(EntryPoint{names[entries.size()]});
    entry.stateAxes = stateAxesOf(*module.find(entry.name));
    const std::span<const Type> types = module.find(entry.name)->type().params();
    for (size_t i = 0; i < params.size(); ++i) {
      for (Keys& field : fieldKeys(params[i], types[i])) entry.inputKeys.push_back(std::move(field));
    }
    entry.outputNames = outputNamesOf(*module.find(entry.name));
  }
  return entries;
}

BuildSettings resolved(BuildSettings settings) {
  if (settings.options.cpu.triple.empty()) settings.options.cpu = codegen::resolveCpu();
  return settings;
}

/// Says which pass is running, and clears that when the passes end in any way.
class ProgressReporter final : public Instrument {
 public:
  explicit ProgressReporter(std::function<void(const std::string&)> progress)
      : progress_(std::move(progress)) {}
  void beforePass(const Pass& pass, const Module& /*module*/) override {
    progress_("running " + pass.info().name);
  }
  void exitContext() override { progress_(""); }

 private:
  std::function<void(const std::string&)> progress_;
};

struct Build {
  Module module;
  Artifact artifact;
};

Build build(const Module& source, const BuildSettings& given, Stage stage) {
  const BuildSettings settings = resolved(given);
  PassContext context;
  context.optLevel = settings.options.optLevel;
  context.disabledPasses = settings.disabledPasses;
  context.instruments = settings.instruments;
  if (settings.progress) context.instruments.push_back(std::make_shared<ProgressReporter>(settings.progress));

  BackEnd backEnd(settings, describeEntryPoints(source, chooseEntryPoints(source, settings.functions)));
  const std::vector<Pass> passes = compilerPasses(settings, context, backEnd, stage);
  for (const Pass& pass : passes) {
    const bool isEssential = pass.info().optLevel == 0 && pass.kind() != PassKind::Sequential;
    if (isEssential && settings.disabledPasses.contains(pass.info().name))
      throw Error("{} cannot be disabled, since no program compiles without it", pass.info().name);
  }
  Module module = sequential(passes, {.name = "Compile"})(source, context);
  return {std::move(module), std::move(backEnd.artifact)};
}

}  // namespace

Artifact compileModule(const Module& module, const BuildSettings& settings) {
  Artifact artifact = build(module, settings, Stage::Library).artifact;
  artifact.link = settings.link;
  artifact.linkIfNeeded = settings.linkIfNeeded;
  return artifact;
}

std::string emitStage(const Module& module, const BuildSettings& settings, Stage stage) {
  if (stage == Stage::DeviceCode && settings.options.device == Device::Cpu)
    throw Error("only a GPU target has device code");
  const auto [result, artifact] = build(module, settings, stage);
  if (stage == Stage::Relay || stage == Stage::Loops) return printModule(result);
  return stage == Stage::DeviceCode ? artifact.accelerator->text() : artifact.objects.front();
}

std::vector<PassInfo> compilerPassInfos() {
  const BuildSettings settings;
  BackEnd backEnd(settings, {});
  std::vector<PassInfo> infos;
  for (const Pass& pass : compilerPasses(settings, PassContext(), backEnd, Stage::Library))
    infos.push_back(pass.info());
  for (const PassInfo& technique : compilerTechniques()) infos.push_back(technique);
  return infos;
}

}  // namespace baton
