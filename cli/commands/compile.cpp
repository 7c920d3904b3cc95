// `baton compile`: writes a library and its header, or one stage of the way there.
#include <filesystem>

#include "cli/pass_watching.h"
#include "cli/run_reports.h"
#include "compiler/driver/library.h"
#include "compiler/driver/remarks.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

struct Emission {
  std::string_view name;
  Stage stage;
  FileFormat format;
  /// Device code implies its target.
  std::string target;
};

const Emission kEmissions[] = {{"relay", Stage::Relay, FileFormat::Relay},
                               {"loops", Stage::Loops, FileFormat::Relay},
                               {"llvm", Stage::LlvmIr, FileFormat::LlvmIr},
                               {"asm", Stage::Assembly, FileFormat::Assembly},
                               {"ptx", Stage::DeviceCode, FileFormat::Ptx, "cuda"},
                               {"opencl", Stage::DeviceCode, FileFormat::OpenCl, "opencl"}};

/// What the options ask to be shown of the compiler's work.
class Watching {
 public:
  explicit Watching(const Arguments& arguments) : passes_(arguments, compilerPassInfos()) {
    if (arguments.has("--remarks"))
      passes_.instruments.push_back(remarks_ = std::make_shared<RemarkCollector>());
  }

  void attachTo(BuildSettings& settings) const {
    settings.instruments = passes_.instruments;
    settings.disabledPasses = passes_.disabled;
  }

  void finish() const {
    if (remarks_) writeStandardError(remarks_->report());
    passes_.finish();
  }

 private:
  PassWatcher passes_;
  std::shared_ptr<RemarkCollector> remarks_;
};

void emit(const Arguments& arguments, const Module& module, CompileRequest request, const Outputs& outputs,
          const Watching& watching) {
  const Emission& emission =
      *std::find_if(std::begin(kEmissions), std::end(kEmissions),
                    [&](const Emission& known) { return known.name == arguments.text("--emit"); });
  if (!emission.target.empty()) {
    if (arguments.text("--target", emission.target) != emission.target)
      throw Error("`--emit {}` needs `--target {}`", emission.name, emission.target);
    request.device = deviceNamed(emission.target);
  }
  const std::optional<std::string> path = claimTextOutput(arguments, outputs, emission.format);
  BoundModule bound = bindAndWarn(module, request);
  watching.attachTo(bound.settings);
  const std::string text = emitStage(bound.module, bound.settings, emission.stage);
  path ? writeFile(*path, text) : writeStandardOutput(text);
}

std::string libraryPath(const Arguments& arguments, Outputs outputs) {
  if (arguments.has("--output")) return arguments.text("--output");
  const std::string source = arguments.text("FILE");
  if (source == "-") throw Error("name the library with `-o`, since the program has no file");
  const std::string path = std::filesystem::path(source).stem().string() + ".so";
  outputs.claimUnnamed(path, FileFormat::Library);
  return path;
}

void build(const Arguments& arguments, const Module& module, const CompileRequest& request,
           const Outputs& outputs, const Watching& watching) {
  const std::string path = libraryPath(arguments, outputs);
  claimLibrary(path, outputs);
  BoundModule bound = bindAndWarn(module, request);
  watching.attachTo(bound.settings);
  BuildSettings& settings = bound.settings;
  settings.symbolPrefix = libraryName(path);
  // A static library starts no threads, and variants for them would swell its workspace.
  if (path.ends_with(".a")) settings.disabledPasses.insert("ManyThreads");
  const Artifact artifact = compileModule(bound.module, settings);
  settings.progress("linking");
  writeLibrary(artifact, path, outputs);
  settings.progress("");
  writeStandardOutput(describeLibrary(artifact.program.header(), path, wantsJson(arguments)));
}

int compile(const Arguments& arguments) {
  if (arguments.has("--list-passes")) {
    writeStandardOutput(describePasses(compilerPassInfos()));
    return kSuccess;
  }
  requireFile(arguments, "compile");
  const Watching watching(arguments);
  const Program program = loadSource(arguments);
  CompileRequest request = requestOf(arguments, program);
  request.state = arguments.all("--state");
  request.offersEveryFunction = !arguments.has("--function");
  Outputs outputs = outputsOf(arguments);
  request.protectInputs(outputs);
  arguments.has("--emit") ? emit(arguments, program.module, request, outputs, watching)
                          : build(arguments, program.module, request, outputs, watching);
  watching.finish();
  return kSuccess;
}

}  // namespace

Command compile_command() {
  return {"compile", "Compile a program to a library and its C header.",
          withPassOptions(compilerOptions(
              {{"-o,--output",
                "The library, which is static if it ends in .a (default: FILE's name with .so).", "PATH"},
               {"--emit",
                "Write this stage of compilation as text, instead of a library.",
                "STAGE",
                {"relay", "loops", "llvm", "asm", "ptx", "opencl"}},
               {"--remarks", "Report how each line was compiled, and why a faster schedule was not used."},
               {.names = "--state",
                .help = "Inputs, such as 'past.*', that a context keeps and feeds from the last results.",
                .value = "NAME",
                .repeated = true},
               forceOption()})),
          [](const Arguments& arguments) { return withErrorsAsJson(arguments, compile); }};
}

}  // namespace baton::cli::commands
