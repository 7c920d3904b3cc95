// From a checked module to machine code. `Executable` runs the result, and `writeLibrary` saves it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <set>
#include "compiler/host/host_program.h"
#include "core/passes/manager/pass.h"
#include "project/config.h"

namespace baton {

struct BuildSettings {
  /// A `cpu` without a triple stands for the host.
  CompileOptions options;
  /// The functions to be called from outside; empty for all that can be.
  std::vector<Symbol> functions;
  /// For its bindings. May be null.
  std::shared_ptr<const Config> config;
  /// The libraries that hold the module's ExternFuncs.
  std::vector<std::string> link;
  /// More of them, each of which is used only if an ExternFunc needs it.
  std::vector<std::string> linkIfNeeded;
  /// Starts the names of the kernels, which must differ between static libraries that are linked together.
  std::string symbolPrefix = "baton";
  /// Hears what is being done, from one thread at a time, and an empty text when that is over.
  std::function<void(const std::string&)> progress;
  /// These watch the compiler's passes, as they would in a `PassContext`.
  std::vector<std::shared_ptr<Instrument>> instruments;
  /// Passes and techniques to leave out, by the names that `compilerPassInfos` gives.
  std::set<std::string> disabledPasses;
};

struct Artifact {
  CpuTarget cpu;
  HostProgram program;
  std::vector<std::string> objects;
  /// As in `KernelTable`.
  std::vector<std::string> symbols;
  size_t firstExtern = 0;
  std::vector<std::string> link;
  std::vector<std::string> linkIfNeeded;
  /// Null for the CPU.
  std::shared_ptr<Accelerator> accelerator;
};

/// The module is typed, and has its weights from `bindWeights`. Throws `ProgramError` or `Error`.
Artifact compileModule(const Module& module, const BuildSettings& settings);

enum class Stage : uint8_t { Relay, Loops, LlvmIr, Assembly, DeviceCode, Library };

/// The text of the module at a stage before `Stage::Library`.
std::string emitStage(const Module& module, const BuildSettings& settings, Stage stage);

/// The compiler's own passes, and the techniques within them. It runs some of the registered passes too.
std::vector<PassInfo> compilerPassInfos();

}  // namespace baton
