// `baton run`: calls a function of a source file or a compiled library.
#include "cli/run_reports.h"
#include "compiler/inspect/reports.h"
#include "project/files.h"
#include "project/tensors/tensor_file.h"

namespace baton::cli::commands {
namespace {

InspectOptions inspectOptions(const Arguments& arguments) {
  InspectOptions options{.dump = arguments.has("--dump"),
                         .checkNan = arguments.has("--check-nan"),
                         .summarize = arguments.has("--stats")};
  for (const std::string& name : arguments.list("--dump-only"))
    options.only.push_back(name.substr(name.starts_with('%')));
  if (!options.dump && !options.only.empty()) throw Error("`--dump-only` needs `--dump PATH`");
  return options;
}

/// The values that led up to a failure are what explains it, so they are saved then too.
void watchAndDump(const Arguments& arguments, Inspection& inspection, FunctionRef<void()> call) {
  const auto save = [&] {
    if (arguments.has("--dump")) writeTensorFile(arguments.text("--dump"), inspection.dumped());
  };
  try {
    inspection.watch(call);
  } catch (const ProgramError&) {
    save();
    throw;
  }
  save();
}

int run(const Arguments& arguments) {
  const int threads = threadCount(arguments);
  const int64_t seed = arguments.integer("--seed", 0, 0, INT64_MAX);
  const InspectOptions options = inspectOptions(arguments);
  std::optional<Inspection> inspection;
  const auto addProbes = [&](const Module& module) { return inspection.emplace(module, options).probed(); };
  Runnable runnable =
      prepareToRun(arguments, options.any() ? Instrumentation{addProbes, probeExterns()} : Instrumentation());
  for (const char* option : {"--output", "--dump"}) {
    if (arguments.has(option)) runnable.outputs.claim(arguments.text(option), FileFormat::Tensors);
  }

  std::vector<Tensor> results;
  const auto call = [&] {
    Caller caller(runnable.executable, threads);
    baton_seed(caller.context(), seed);
    results = caller.call(runnable.function, runnable.inputs.tensors);
  };
  if (inspection) {
    watchAndDump(arguments, *inspection, call);
  } else {
    call();
  }

  if (arguments.has("--output")) {
    NamedTensors named;
    for (const Tensor& result : results) named.emplace(resultKey(named.size()), result);
    writeTensorFile(arguments.text("--output"), named);
  }
  const bool asJson = wantsJson(arguments);
  std::string report = !arguments.has("--output") || asJson ? describeResults(results, runnable, asJson) : "";
  if (inspection && options.summarize)
    report = asJson ? withSummaries(report, *inspection, *loadedFile())
                    : inspection->summaryTable(*loadedFile()) + report;
  writeStandardOutput(report);
  return kSuccess;
}

}  // namespace

Command run_command() {
  return {"run", "Run a program or a compiled library.",
          runOptions(
              {{"-o,--output", "Save the results as .npz or .safetensors, instead of printing them.", "PATH"},
               {"--seed", "The seed of the program's random numbers (default: 0).", "N"},
               {"--dump", "Save each binding's value under its name, as .npz or .safetensors.", "PATH"},
               {"--dump-only", "Dump only these bindings, separated by commas.", "NAMES"},
               {"--check-nan", "Stop at the first line that makes a NaN or an infinity."},
               {"--stats", "Report each value's range, mean and number of NaNs."},
               forceOption()}),
          [](const Arguments& arguments) { return withErrorsAsJson(arguments, run); }};
}

}  // namespace baton::cli::commands
