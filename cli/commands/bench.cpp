// `baton bench`: times calls of a source file or a compiled library.
#include "cli/run_reports.h"
#include "compiler/runtime/system.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

int bench(const Arguments& arguments) {
  const int64_t runs = arguments.integer("--runs", 0, 1, 100'000'000);
  Timings timings{.threads = threadCount(arguments) ? threadCount(arguments) : baton_processor_count()};
  const Runnable runnable = prepareToRun(arguments);
  Caller caller(runnable.executable, timings.threads);
  Benchmark benchmark(caller, runnable.function, runnable.inputs.tensors);
  timings.milliseconds = benchmark.time(runs);
  if (arguments.has("--profile")) {
    timings.kernels = benchmark.profile(runs);
    timings.peakOperations = measurePeakOperations() * std::min(timings.threads, baton_processor_count());
  }
  writeStandardOutput(describeTimings(timings, runnable.inputs, wantsJson(arguments)));
  return kSuccess;
}

}  // namespace

Command bench_command() {
  return {
      "bench", "Time a program or a compiled library.",
      runOptions({{"--runs", "How many calls to time (default: as many as take a second).", "N"},
                  {"--profile",
                   "List each kernel with its source lines, its time, and how near it is to peak speed."}}),
      [](const Arguments& arguments) { return withErrorsAsJson(arguments, bench); }};
}

}  // namespace baton::cli::commands
