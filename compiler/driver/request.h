// What a user asks the compiler for. The command line and Python both fill one, so both mean the same.
#pragma once

#include <optional>

#include "compiler/driver/executable.h"
#include "project/outputs.h"

namespace baton {

/// These throw `Error` for a name that is none of the choices.
Device deviceNamed(const std::string& name);
Precision precisionNamed(const std::string& name);

/// What is left empty comes from the configuration's `[run]`, or else suits this machine.
struct CompileRequest {
  /// The program's file. Empty for text that has none, which takes no weights or libraries that it was not
  /// given.
  std::string sourcePath;
  std::shared_ptr<const Config> config;

  /// The function whose parameters the weights name, with or without its `@`.
  std::string function = "main";
  /// Whether the module's other functions can be called from outside too.
  bool offersEveryFunction = false;
  /// The weights to build in, or else the file that holds them.
  std::optional<NamedTensors> weights;
  std::string weightsPath;
  /// Whether a constant that has no value, and that no weight names, gets a random one.
  bool makesUpConstants = false;
  std::vector<std::string> link;
  /// The parameters that a context keeps between calls, as `bindState` takes them.
  std::vector<std::string> state;

  std::optional<Device> device;
  std::string triple;
  std::string cpu;
  /// As in `sm_80`.
  std::string gpuArch;
  int optLevel = 3;
  Precision precision = Precision::Exact;
  bool fastMath = false;

  std::string functionName() const { return function.substr(function.starts_with('@')); }
  /// Notes the files that compiling reads.
  void protectInputs(Outputs& outputs) const;
};

/// A module with its weights built in, and the settings that `compileModule` and `emitStage` take with it.
struct BoundModule {
  Module module;
  BuildSettings settings;
  /// The keys of the weights that nothing took.
  std::vector<std::string> unusedWeights;
  std::vector<std::string> madeUpConstants;
};

/// The module is typed. What `inputs` names stays an input, whatever the weights hold, and a constant without
/// a value takes it from there first. Throws `Error`.
BoundModule bindRequest(const Module& module, const CompileRequest& request, KeyedTensors* inputs = nullptr);

/// Compiles the module, and loads the code into this process. Throws `ProgramError` or `Error`.
Executable compileAndLoad(BoundModule bound, const ExternFunctions& externs = {});

}  // namespace baton
