// `baton opt`: runs passes on a module and prints it.
#include <cstdio>

#include "cli/sources.h"
#include "core/passes/manager/instruments.h"
#include "core/passes/manager/registry.h"
#include "core/passes/pipeline.h"
#include "core/text/printer.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

void writeToStandardError(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string passList() {
  std::string text = strFormat("{:28}{:7}{}\n", "Pass", "Level", "What it does");
  for (const Pass& pass : registeredPasses())
    text += strFormat("{:28}{:<7}{}\n", pass.info().name, pass.info().optLevel, pass.info().summary);
  text += "\nOptions, for --set\n";
  for (const PassOption& option : registeredPassOptions())
    text += strFormat("{} (default {})\n    {}\n", option.key, option.fallback, option.summary);
  return text;
}

/// The passes that an option names, which must exist.
std::set<std::string> passNames(const Arguments& arguments, const std::string& option, bool allowsAll) {
  std::set<std::string> names;
  for (const std::string& name : arguments.list(option))
    names.insert(allowsAll && name == "all" ? name : findPass(name).info().name);
  return names;
}

void configure(PassContext& context, const Arguments& arguments) {
  context.optLevel = static_cast<int>(arguments.integer("-O", 3, 0, 3));
  context.disabledPasses = passNames(arguments, "--disable", false);
  for (const std::string& setting : arguments.all("--set")) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) throw Error("--set takes KEY=VALUE, not `{}`", setting);
    context.setOptionFromText(setting.substr(0, equals), setting.substr(equals + 1));
  }
  context.instruments = {printBefore(passNames(arguments, "--print-before", true), writeToStandardError),
                         printAfter(passNames(arguments, "--print-after", true), writeToStandardError)};
  if (arguments.has("--print-changed")) context.instruments.push_back(printChanged(writeToStandardError));
  if (arguments.has("--verify-each")) context.instruments.push_back(verifyEach());
}

/// The passes that were named, which run whatever their level, and then those of `-O`.
Pass chosenPasses(const Arguments& arguments) {
  std::vector<Pass> passes;
  for (const std::string& name : arguments.list("--passes")) passes.push_back(findPass(name).atLevel(0));
  if (arguments.has("-O")) passes.push_back(standardPipeline({.fastMath = arguments.has("--fast-math")}));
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
  if (!arguments.has("FILE")) throw Error("opt needs a FILE, or `-` for standard input");
  PassContext context;
  configure(context, arguments);
  const auto timer = std::make_shared<PassTimer>();
  context.instruments.push_back(timer);
  const Pass passes = chosenPasses(arguments);

  const Program program = loadFile(arguments);
  keepBoundFunctions(context, *program.config);
  print(passes(program.module, context), program, arguments);
  if (arguments.has("--time-passes")) writeToStandardError(timer->report());
  return kSuccess;
}

Option passListOption(std::string name, std::string help) {
  return {.names = std::move(name), .help = std::move(help), .value = "A,B", .repeated = true};
}

}  // namespace

Command opt_command() {
  std::vector<Option> options = fileOptions({
      passListOption("--passes", "Passes to run, in order."),
      {"-O", "Then run the standard passes of this level.", "LEVEL", {"0", "1", "2", "3"}},
      {"--fast-math", "Let -O regroup float arithmetic and approximate functions."},
      passListOption("--disable", "Passes to skip."),
      {.names = "--set", .help = "Set an option of a pass.", .value = "KEY=VALUE", .repeated = true},
      {"--list-passes", "List the passes and their options."},
      passListOption("--print-before", "Print the module before these passes, or `all`."),
      passListOption("--print-after", "Print the module after these passes, or `all`."),
      {"--print-changed", "Print what each pass changed, as a diff."},
      {"--time-passes", "Print the time that each pass took."},
      {"--verify-each", "Check types and scopes after each pass."},
      {"--types", "Give every value a `ty=` comment."},
      {"-o,--output", "Write the module to this file.", "OUT"},
      forceOption(),
  });
  // `--list-passes` needs no file.
  for (Option& option : options) option.required = false;
  return {"opt", "Run passes on a module and print it.", std::move(options), opt};
}

}  // namespace baton::cli::commands
