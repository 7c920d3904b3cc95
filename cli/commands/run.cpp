// `baton run`: calls a function of a source file or a compiled library.
#include "cli/run_reports.h"
#include "project/files.h"
#include "project/tensors/tensor_file.h"

namespace baton::cli::commands {
namespace {

int run(const Arguments& arguments) {
  const int threads = threadCount(arguments);
  const Runnable runnable = prepareToRun(arguments);
  const std::vector<Tensor> results =
      Caller(runnable.executable, threads).call(runnable.function, runnable.inputs.tensors);
  if (arguments.has("--output")) {
    NamedTensors named;
    for (const Tensor& result : results) named.emplace(strFormat("output_{}", named.size()), result);
    writeTensorFile(arguments.text("--output"), named);
  }
  if (!arguments.has("--output") || wantsJson(arguments))
    writeStandardOutput(describeResults(results, runnable.inputs, wantsJson(arguments)));
  return kSuccess;
}

}  // namespace

Command run_command() {
  return {"run", "Run a program or a compiled library.",
          runOptions({{"-o,--output", "Save the results as .npz or .safetensors, instead of printing them.",
                       "PATH"}}),
          [](const Arguments& arguments) { return withErrorsAsJson(arguments, run); }};
}

}  // namespace baton::cli::commands
