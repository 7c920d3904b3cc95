// The options and first steps that `compile`, `run` and `bench` share.
#pragma once

#include <optional>

#include "cli/sources.h"
#include "compiler/driver/inputs.h"
#include "compiler/driver/request.h"

namespace baton::cli {

/// `fileOptions`, `--params`, `--target`, `-O` and the other options of the compiler, followed by `more`.
std::vector<Option> compilerOptions(std::vector<Option> more = {});
/// Those, `--inputs`, `--threads` and `--random-inputs`, followed by `more`.
std::vector<Option> runOptions(std::vector<Option> more = {});

CompileRequest requestOf(const Arguments& arguments, const Program& program);
/// As `bindRequest`, but warns of unused weights, and gives settings that show progress on a terminal.
BoundModule bindAndWarn(const Module& module, const CompileRequest& request, KeyedTensors* inputs = nullptr);
int threadCount(const Arguments& arguments);
MissingInputs missingInputs(const Arguments& arguments);
bool wantsJson(const Arguments& arguments);

/// As `loadFile`, but says what to do about a library.
Program loadSource(const Arguments& arguments, const std::string& name = "FILE");

/// Reads a file of tensors that no output may replace. An empty path gives none.
KeyedTensors readTensors(const std::string& path, Outputs& outputs);

/// A function that is ready to be called.
struct Runnable {
  Executable executable;
  Signature function;
  Inputs inputs;
  /// It protects every file that was read.
  Outputs outputs;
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
