// `baton opt`: runs passes on a module and prints it.
#include "cli/pass_watching.h"
#include "cli/sources.h"
#include "core/passes/manager/registry.h"
#include "core/passes/manager/remarks.h"
#include "core/passes/pipeline.h"
#include "core/text/printer.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

std::string passList() {
  std::vector<PassInfo> passes;
  for (const Pass& pass : registeredPasses()) passes.push_back(pass.info());
  std::string text = describePasses(passes);
  text += "\nOptions, for --set\n";
  for (const PassOption& option : registeredPassOptions())
    text += strFormat("{} (default {})\n    {}\n", option.key, option.fallback, option.summary);
  return text;
}

/// A partition that offloads nothing looks like a success otherwise.
class IdlePartitionWarning final : public Instrument {
  void afterPass(const Pass& pass, const Module& before, const Module& after) override {
    const std::string& name = pass.info().name;
    if ((name == "MergeComposite" || name == "AnnotateTarget") && after.sameAs(before))
      writeStandardError(strFormat("warning: {} found nothing to take; `--remarks` says why\n", name));
  }
};

void configure(PassContext& context, const Arguments& arguments, const PassWatcher& watcher) {
  context.optLevel = static_cast<int>(arguments.integer("-O", 3, 0, 3));
  context.disabledPasses = watcher.disabled;
  context.instruments = watcher.instruments;
  for (const std::string& setting : arguments.all("--set")) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) throw Error("--set takes KEY=VALUE, not `{}`", setting);
    context.setOptionFromText(setting.substr(0, equals), setting.substr(equals + 1));
  }
}

/// The passes that were named, which run whatever their level, and then those of `-O`.
Pass chosenPasses(const Arguments& arguments) {
  std::vector<Pass> passes;
  for (const std::string& name : arguments.list("--passes")) passes.push_back(findPass(name).atLevel(0));
  if (arguments.has("-O"))
    passes.insert(passes.end(),
                  {findPass("ExpandOnnx"), standardPipeline({.fastMath = arguments.has("--fast-math")})});
  return sequential(std::move(passes), {.name = "opt"});
}

/// Functions that `baton.toml` binds to an operator are used, though nothing in the module names them.
void keepBoundFunctions(PassContext& context, const Config& config) {
  std::string kept = context.option("relay.RemoveUnusedFunctions.keep").text();
  for (const auto* bindings : {&config.operatorBindings, &config.compilerBindings}) {
    for (const auto& [name, binding] : *bindings) kept += "," + binding.function;
  }
  context.setOption("relay.RemoveUnusedFunctions.keep", kept);
}

void print(const Module& module, const Program& original, const Arguments& arguments) {
  const PrintOptions options{.types = arguments.has("--types")};
  // A program may be written over itself.
  const bool isInPlace =
      arguments.has("--output") && isSameFile(arguments.text("--output"), original.file->name());
  const std::optional<std::string> path =
      claimTextOutput(arguments, isInPlace ? Outputs() : outputsOf(arguments), FileFormat::Relay);
  if (!path) return printModule(module, options, [](std::string_view piece) { writeStandardOutput(piece); });
  AtomicFile file(*path);
  printModule(module, options, [&](std::string_view piece) { file.write(piece); });
  isInPlace&& arguments.text("FILE") != "-" ? commitRewrite(file, original.file->text()) : file.commit();
}

int opt(const Arguments& arguments) {
  if (arguments.has("--list-passes")) {
    writeStandardOutput(passList());
    return kSuccess;
  }
  requireFile(arguments, "opt");
  PassContext context;
  const PassWatcher watcher(arguments);
  configure(context, arguments, watcher);
  const auto remarks = std::make_shared<PassRemarks>();
  if (arguments.has("--remarks")) {
    context.instruments.push_back(remarks);
  } else {
    context.instruments.push_back(std::make_shared<IdlePartitionWarning>());
  }
  const Pass passes = chosenPasses(arguments);

  const Program program = loadFile(arguments);
  keepBoundFunctions(context, *program.config);
  print(passes(program.module, context), program, arguments);
  writeStandardError(remarks->report());
  watcher.finish();
  return kSuccess;
}

}  // namespace

Command opt_command() {
  std::vector<Option> options = fileOptions({
      passListOption("--passes", "Passes to run, in order."),
      {"-O", "Run the standard passes of this level, after any --passes.", "LEVEL", {"0", "1", "2", "3"}},
      {"--fast-math", "Let -O reorder float arithmetic and approximate functions."},
      {.names = "--set", .help = "Set an option of a pass.", .value = "KEY=VALUE", .repeated = true},
      {"--remarks", "Say why a pattern did not match, and why a call stays on the host."},
      {"--types", "Give every value a `ty=` comment."},
      {"-o,--output", "Write the module to this file.", "OUT"},
      forceOption(),
  });
  return {"opt", "Run optimisation passes on a program, and print the result.",
          withPassOptions(std::move(options)), opt};
}

}  // namespace baton::cli::commands
