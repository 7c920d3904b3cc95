// `baton compile`: writes a library and its header, or one stage of the way there.
#include <filesystem>

#include "cli/run_reports.h"
#include "compiler/driver/bind_weights.h"
#include "compiler/driver/library.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

/// Device code implies its target.
Stage chooseStage(const Arguments& arguments, CompileOptions& options) {
  const std::string name = arguments.text("--emit");
  if (name == "relay" || name == "loops") return name == "relay" ? Stage::Relay : Stage::Loops;
  if (name == "llvm" || name == "asm") return name == "llvm" ? Stage::LlvmIr : Stage::Assembly;
  const Device device = name == "ptx" ? Device::Cuda : Device::OpenCl;
  if (arguments.has("--target") && options.device != device)
    throw Error("`--emit {}` needs `--target {}`", name, device == Device::Cuda ? "cuda" : "opencl");
  options.device = device;
  return Stage::DeviceCode;
}

std::string outputPath(const Arguments& arguments) {
  const std::string source = arguments.text("FILE");
  if (!arguments.has("--output") && source == "-")
    throw Error("name the library with `-o`, since the program has no file");
  const std::string path = arguments.text("--output", std::filesystem::path(source).stem().string() + ".so");
  std::error_code ignored;
  if (std::filesystem::equivalent(path, source, ignored)) throw Error("`{}` is the program itself", path);
  return path;
}

Module withWeights(const Arguments& arguments, const Program& program) {
  KeyedTensors weights = readWeights(arguments, program);
  Module module = bindWeights(program.module, functionName(arguments), weights);
  warnOfUnusedKeys(weights, "weight");
  return module;
}

int compile(const Arguments& arguments) {
  const Program program = loadSource(arguments);
  BuildSettings settings = buildSettings(arguments, program.config);
  if (arguments.has("--function")) settings.functions = {functionName(arguments)};
  if (arguments.has("--emit")) {
    const Stage stage = chooseStage(arguments, settings.options);
    const std::string text = emitStage(withWeights(arguments, program), settings, stage);
    arguments.text("--output", "-") == "-" ? writeStandardOutput(text)
                                           : writeFile(outputPath(arguments), text);
    return kSuccess;
  }
  const std::string path = outputPath(arguments);
  requireLibraryPath(path, settings.link);
  settings.symbolPrefix = libraryName(path);
  const Artifact artifact = compileModule(withWeights(arguments, program), settings);
  settings.progress("linking");
  writeLibrary(artifact, path);
  settings.progress("");
  writeStandardOutput(describeLibrary(artifact.program.header(), path, wantsJson(arguments)));
  return kSuccess;
}

}  // namespace

Command compile_command() {
  return {"compile", "Compile a program to a library and its C header.",
          compilerOptions(
              {{"-o,--output",
                "The library, which is static if it ends in .a (default: FILE's name with .so).", "PATH"},
               {"--emit",
                "Write this stage as text instead.",
                "STAGE",
                {"relay", "loops", "llvm", "asm", "ptx", "opencl"}}}),
          [](const Arguments& arguments) { return withErrorsAsJson(arguments, compile); }};
}

}  // namespace baton::cli::commands
