#include "cli/compiling.h"

#include <charconv>

#include "cli/progress_line.h"
#include "compiler/driver/bind_weights.h"
#include "compiler/host/gpu_accelerator.h"
#include "project/tensors/tensor_file.h"

namespace baton::cli {
namespace {

int gpuArchOf(const std::string& text) {
  const std::string_view digits = std::string_view(text).substr(text.starts_with("sm_") ? 3 : 0);
  int number = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  const std::set<int> known{75, 80, 86, 87, 89, 90};
  if (end == digits.data() + digits.size() && known.contains(number)) return number;
  throw Error("`--gpu-arch` must be sm_75, sm_80, sm_86, sm_87, sm_89 or sm_90, not `{}`", text);
}

KeyedTensors readTensors(const std::string& path, TensorAlignment alignment = TensorAlignment::Natural) {
  return KeyedTensors(path.empty() ? NamedTensors() : readTensorFile(path, alignment));
}

[[noreturn]] void refuseLibrary(const std::string& path) {
  throw Error("`{}` is compiled already, and this needs its source", path);
}

Executable compileSource(const Arguments& arguments, const Program& program, KeyedTensors& inputs,
                         const Instrumentation& instrumentation) {
  KeyedTensors weights = readWeights(arguments, program);
  for (const std::string& key : inputs.unusedKeys()) weights.erase(key);
  const Symbol function = functionName(arguments);
  Module module = bindWeights(bindConstants(program.module, inputs), function, weights);
  warnOfUnusedKeys(std::exchange(weights, {}), "weight");
  if (instrumentation.rewrite) module = instrumentation.rewrite(std::move(module));
  BuildSettings settings = buildSettings(arguments, program.config);
  settings.functions = {function};
  return Executable::load(std::make_shared<Artifact>(compileModule(std::move(module), settings)),
                          program.file, instrumentation.externs);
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
        "What float32 convolutions and matrix products multiply in (default: exact).",
        "TYPE",
        {"exact", "bf16", "tf32"}},
       {"--fast-math", "Allow regrouping and approximation that change the last digits."},
       {"--cpu", "The processor, as LLVM names it, such as x86-64-v3 (default: this one).", "NAME"},
       {"--triple", "The system, such as aarch64-linux-gnu (default: this one).", "TRIPLE"},
       {"--gpu-arch", "The CUDA architecture, from sm_75 to sm_90 (default: this GPU's, else sm_80).",
        "ARCH"},
       {.names = "--link", .help = "A library that holds ExternFuncs.", .value = "PATH", .repeated = true},
       {"--output-format",
        "How to write the report and errors (default: text).",
        "FORMAT",
        {"text", "json"}}});
  return fileOptions(std::move(more));
}

std::vector<Option> runOptions(std::vector<Option> more) {
  more.insert(more.begin(),
              {{"--inputs", "The arguments, by name: .npz, .safetensors or .params.", "PATH"},
               {"--random-inputs", "Make up seeded values for what is not given."},
               {"--threads", "How many threads to use (default: one for each processor).", "N"}});
  std::vector<Option> options = compilerOptions(std::move(more));
  options.front().help = "A Relay file, - for standard input, or a compiled library.";
  return options;
}

BuildSettings buildSettings(const Arguments& arguments, const std::shared_ptr<const Config>& config) {
  const std::string target = arguments.text("--target", config->target),
                    precision = arguments.text("--precision");
  BuildSettings settings{.config = config, .link = arguments.all("--link")};
  settings.link.insert(settings.link.end(), config->link.begin(), config->link.end());
  CompileOptions& options = settings.options;
  options.device = target == "cuda" ? Device::Cuda : target == "opencl" ? Device::OpenCl : Device::Cpu;
  options.cpu = codegen::resolveCpu(arguments.text("--triple"), arguments.text("--cpu"));
  if (arguments.has("--gpu-arch")) {
    options.gpuArch = gpuArchOf(arguments.text("--gpu-arch"));
  } else if (options.device == Device::Cuda) {
    options.gpuArch = defaultGpuArchitecture();
  }
  options.optLevel = static_cast<int>(arguments.integer("-O", 3, 0, 3));
  options.precision = precision == "bf16"   ? Precision::BFloat16
                      : precision == "tf32" ? Precision::TensorFloat32
                                            : Precision::Exact;
  options.fastMath = arguments.has("--fast-math");
  if (options.precision == Precision::TensorFloat32 && options.device != Device::Cuda)
    throw Error("`--precision tf32` needs `--target cuda`");
  settings.progress = [line = std::make_shared<ProgressLine>()](const std::string& step) {
    line->show(step);
  };
  return settings;
}

int threadCount(const Arguments& arguments) {
  return static_cast<int>(arguments.integer("--threads", 0, 1, 1024));
}

std::string functionName(const Arguments& arguments) {
  const std::string name = arguments.text("--function", "main");
  return name.substr(name.starts_with('@'));
}

bool wantsJson(const Arguments& arguments) { return arguments.text("--output-format") == "json"; }

Program loadSource(const Arguments& arguments, const std::string& name) {
  const std::string path = arguments.text(name);
  if (path != "-" && isLibrary(path)) refuseLibrary(path);
  if (path.ends_with(".onnx"))
    throw Error("`{}` is an ONNX model: convert it with `baton import` first", path);
  return loadFile(arguments, name);
}

KeyedTensors readWeights(const Arguments& arguments, const Program& program) {
  std::string path = arguments.text("--params", program.config->params);
  if (path.empty()) path = weightsBeside(program.file->name());
  return readTensors(path, TensorAlignment::Any);
}

void warnOfUnusedKeys(const KeyedTensors& tensors, std::string_view kind) {
  const std::vector<std::string> keys = tensors.unusedKeys();
  if (keys.empty()) return;
  const std::string message = strFormat("nothing in the program takes the {}{} {}", kind,
                                        keys.size() == 1 ? "" : "s", listNames(keys));
  printDiagnostics({{.severity = Severity::Warning, .message = message}}, nullptr);
}

Runnable prepareToRun(const Arguments& arguments, const Instrumentation& instrumentation) {
  Runnable runnable;
  KeyedTensors inputs, weights;
  if (const std::string path = arguments.text("FILE"); path != "-" && isLibrary(path)) {
    if (instrumentation.rewrite) refuseLibrary(path);
    runnable.executable = Executable::open(path);
    refuseCompilerOptions(arguments, runnable.executable);
    inputs = readTensors(arguments.text("--inputs"));
    weights = readTensors(arguments.text("--params"));
  } else {
    const Program program = loadSource(arguments);
    inputs = readTensors(arguments.text("--inputs", program.config->inputs));
    runnable.executable = compileSource(arguments, program, inputs, instrumentation);
  }
  runnable.function = runnable.executable.signature(functionName(arguments));
  runnable.inputs =
      gatherInputs(runnable.function, std::array{&inputs, &weights}, arguments.has("--random-inputs"));
  warnOfUnusedKeys(inputs, "input");
  warnOfUnusedKeys(weights, "weight");
  return runnable;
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
