#include "cli/compiling.h"

#include "cli/progress_line.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "project/tensors/tensor_file.h"

namespace baton::cli {
namespace {

[[noreturn]] void refuseLibrary(const std::string& path) {
  throw Error("`{}` is compiled already, and this needs its source", path);
}

/// A library's code is fixed, so an option of the compiler would silently do nothing.
void refuseCompilerOptions(const Arguments& arguments, const Executable& library) {
  for (const char* option : {"--precision", "--fast-math", "--cpu", "--triple", "--gpu-arch", "--link"}) {
    if (arguments.has(option))
      throw Error("`{}` is for a source file, and `{}` is compiled already", option, arguments.text("FILE"));
  }
  const BatonDevice* device = library.module().device;
  const std::string target = !device ? "cpu" : device->type == kDLCUDA ? "cuda" : "opencl";
  if (arguments.text("--target", target) != target)
    throw Error("`{}` was compiled for the target `{}`", arguments.text("FILE"), target);
}

/// A key that no input of a library takes is likely one of its own weights, with which it would go on.
void refuseOtherWeights(const Arguments& arguments, const Runnable& library, KeyedTensors weights) {
  const size_t given = weights.unusedKeys().size();
  for (const Keys& keys : library.function.inputKeys) weights.take(keys);
  const std::vector<std::string> unused = weights.unusedKeys();
  // Weights of one element become part of the code.
  const bool mayHaveWeights = library.executable.program().weight_bytes > 0 || unused.size() == given;
  if (unused.empty() || !mayHaveWeights) return;
  throw Error(
      "`{}` has its weights built in, and cannot take {} from `--params`; compile the source with them",
      arguments.text("FILE"), listNames(unused));
}

void gather(const Arguments& arguments, Runnable& runnable, KeyedTensors& inputs, KeyedTensors weights = {}) {
  runnable.inputs = gatherInputs(runnable.function, std::array{&inputs, &weights}, missingInputs(arguments));
  warnOfUnusedKeys(inputs.unusedKeys(), "input");
  warnOfUnusedKeys(weights.unusedKeys(), "weight");
}

Runnable prepareLibrary(const Arguments& arguments) {
  const std::string path = arguments.text("FILE"), function = arguments.text("--function", "main");
  Runnable runnable{.executable = Executable::open(path), .outputs = outputsOf(arguments)};
  refuseCompilerOptions(arguments, runnable.executable);
  runnable.function = runnable.executable.signature(function.substr(function.starts_with('@')));
  runnable.outputs.protect(path);
  runnable.outputs.protectWeightsBeside(path);
  KeyedTensors inputs = readTensors(arguments.text("--inputs"), runnable.outputs);
  const KeyedTensors weights = readTensors(arguments.text("--params"), runnable.outputs);
  refuseOtherWeights(arguments, runnable, weights);
  gather(arguments, runnable, inputs, weights);
  return runnable;
}

Runnable prepareSource(const Arguments& arguments, const Instrumentation& instrumentation) {
  const Program program = loadSource(arguments);
  const CompileRequest request = requestOf(arguments, program);
  Runnable runnable{.outputs = outputsOf(arguments)};
  request.protectInputs(runnable.outputs);
  KeyedTensors inputs = readTensors(arguments.text("--inputs", program.config->inputs), runnable.outputs);
  BoundModule bound = bindAndWarn(program.module, request, &inputs);
  const std::vector<std::string> madeUp = bound.madeUpConstants;
  if (instrumentation.rewrite)
    bound.module = instrumentation.rewrite(onnx::expandOnnx(bound.module, onnx::Bindings::All));
  runnable.executable = compileAndLoad(std::move(bound), instrumentation.externs);
  runnable.function = runnable.executable.signature(request.functionName());
  gather(arguments, runnable, inputs);
  runnable.inputs.random.insert(runnable.inputs.random.end(), madeUp.begin(), madeUp.end());
  return runnable;
}

}  // namespace

std::vector<Option> compilerOptions(std::vector<Option> more) {
  more.insert(
      more.end(),
      {{"--params", "Weights to build in: .npz, .safetensors or .params (default: FILE's .safetensors).",
        "PATH"},
       {"--function", "The function to use, without its @ (default: main).", "NAME"},
       {"--target", "Where the code runs (default: cpu).", "TARGET", {"cpu", "cuda", "opencl"}},
       {"-O", "How much to optimise (default: 3).", "LEVEL", {"0", "1", "2", "3"}},
       {"--precision",
        "The precision of multiplications in float32 convolutions and matrix products (default: exact).",
        "TYPE",
        {"exact", "bf16", "tf32", "int8"}},
       {"--fast-math", "Allow reordered and approximate arithmetic, which changes the last digits."},
       {"--cpu", "The processor, as LLVM names it, such as x86-64-v3 (default: this one).", "NAME"},
       {"--triple", "The system, such as aarch64-linux-gnu (default: this one).", "TRIPLE"},
       {"--gpu-arch", "The CUDA architecture, from sm_75 to sm_90 (default: this GPU's, else sm_80).",
        "ARCH"},
       {.names = "--link",
        .help = "A library that defines the program's extern C functions.",
        .value = "PATH",
        .repeated = true},
       {"--output-format",
        "How to write the report and errors (default: text).",
        "FORMAT",
        {"text", "json"}}});
  return fileOptions(std::move(more));
}

std::vector<Option> runOptions(std::vector<Option> more) {
  more.insert(more.begin(),
              {{"--inputs", "The arguments, by name: .npz, .safetensors or .params.", "PATH"},
               {"--random-inputs",
                "Fill the parameters and constants that have no value with repeatable random numbers."},
               {"--threads", "How many threads to use (default: one for each processor).", "N"}});
  std::vector<Option> options = compilerOptions(std::move(more));
  options.front().help = "A Relay file, - for standard input, or a compiled library.";
  return options;
}

CompileRequest requestOf(const Arguments& arguments, const Program& program) {
  return {.sourcePath = program.file->name(),
          .config = program.config,
          .function = arguments.text("--function", "main"),
          .weightsPath = arguments.text("--params"),
          .makesUpConstants = missingInputs(arguments) == MissingInputs::MakeUp,
          .link = arguments.all("--link"),
          .device = arguments.has("--target") ? std::optional(deviceNamed(arguments.text("--target")))
                                              : std::nullopt,
          .triple = arguments.text("--triple"),
          .cpu = arguments.text("--cpu"),
          .gpuArch = arguments.text("--gpu-arch"),
          .optLevel = static_cast<int>(arguments.integer("-O", 3, 0, 3)),
          .precision = precisionNamed(arguments.text("--precision", "exact")),
          .fastMath = arguments.has("--fast-math")};
}

BoundModule bindAndWarn(const Module& module, const CompileRequest& request, KeyedTensors* inputs) {
  BoundModule bound = bindRequest(module, request, inputs);
  warnOfUnusedKeys(bound.unusedWeights, "weight");
  bound.settings.progress = [line = std::make_shared<ProgressLine>()](const std::string& step) {
    line->show(step);
  };
  return bound;
}

int threadCount(const Arguments& arguments) {
  return static_cast<int>(arguments.integer("--threads", 0, 1, 1024));
}

MissingInputs missingInputs(const Arguments& arguments) {
  return arguments.has("--random-inputs") ? MissingInputs::MakeUp : MissingInputs::Refuse;
}

bool wantsJson(const Arguments& arguments) { return arguments.text("--output-format") == "json"; }

Program loadSource(const Arguments& arguments, const std::string& name) {
  const std::string path = arguments.text(name);
  if (path != "-" && isLibrary(path)) refuseLibrary(path);
  return loadFile(arguments, name);
}

KeyedTensors readTensors(const std::string& path, Outputs& outputs) {
  outputs.protect(path);
  return KeyedTensors(path.empty() ? NamedTensors() : readTensorFile(path));
}

Runnable prepareToRun(const Arguments& arguments, const Instrumentation& instrumentation) {
  const std::string path = arguments.text("FILE");
  if (path == "-" || !isLibrary(path)) return prepareSource(arguments, instrumentation);
  if (instrumentation.rewrite) refuseLibrary(path);
  return prepareLibrary(arguments);
}

int withErrorsAsJson(const Arguments& arguments, int (*command)(const Arguments&)) {
  try {
    return command(arguments);
  } catch (const ProgramError& error) {
    if (!wantsJson(arguments)) throw;
    const FileReport report{error.file ? error.file : loadedFile(), error.diagnostics};
    printReports({&report, 1}, ReportFormat::Json);
    return kFindings;
  }
}

}  // namespace baton::cli
