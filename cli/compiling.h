// The options and first steps that `compile`, `run` and `bench` share.
#pragma once

#include <optional>

#include "cli/sources.h"
#include "compiler/driver/inputs.h"

namespace baton::cli {

/// `fileOptions`, `--params`, `--target`, `-O` and the other options of the compiler, followed by `more`.
std::vector<Option> compilerOptions(std::vector<Option> more = {});
/// Those, `--inputs`, `--threads` and `--random-inputs`, followed by `more`.
std::vector<Option> runOptions(std::vector<Option> more = {});

/// What the options say, with the configuration's `[run]` for what they leave out. The settings show progress
/// on a terminal.
BuildSettings buildSettings(const Arguments& arguments, const std::shared_ptr<const Config>& config);
int threadCount(const Arguments& arguments);
std::string functionName(const Arguments& arguments);
bool wantsJson(const Arguments& arguments);

/// As `loadFile`, but says what to do about a library or an ONNX model.
Program loadSource(const Arguments& arguments, const std::string& name = "FILE");

/// From `--params`, else the configuration, else the file beside the program. Empty if there is none.
KeyedTensors readWeights(const Arguments& arguments, const Program& program);
void warnOfUnusedKeys(const KeyedTensors& tensors, std::string_view kind);

/// A function that is ready to be called.
struct Runnable {
  Executable executable;
  Signature function;
  Inputs inputs;
};

/// Changes the module between the binding of its weights and its compilation.
struct Instrumentation {
  std::function<Module(Module)> rewrite;
  ExternFunctions externs;
};

/// Opens the library, or compiles the source, that `FILE` names, and gathers the inputs.
Runnable prepareToRun(const Arguments& arguments, const Instrumentation& instrumentation = {});

/// Runs a command. With `--output-format json`, errors in the program go to standard output as `check`'s do.
int withErrorsAsJson(const Arguments& arguments, int (*command)(const Arguments&));

}  // namespace baton::cli
