// From LLVM IR to a target's code, by a short pipeline: schedules have already tiled, unrolled and
// vectorised each kernel.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "compiler/options.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace baton::codegen {

enum class CodeForm : uint8_t { Object, Assembly, LlvmIr };

/// In LLVM's terms, such as `nvptx64-nvidia-cuda`, `sm_80` and `+ptx70`.
struct MachineName {
  std::string triple;
  std::string processor;
  std::string features;
};

/// Verifies and optimises the module, and translates it. May run on several threads, for modules in
/// different contexts.
std::string translateModule(llvm::Module& module, const MachineName& machine, CodeForm form);

/// Describes a processor by LLVM's names for it. An empty triple is the host's; an empty name is the host's
/// processor, or for another triple a plain one. Throws `Error` for a name that is unknown.
CpuTarget resolveCpu(const std::string& triple = "", const std::string& name = "");
MachineName machineOf(const CpuTarget& cpu);
/// `x86_64` or `aarch64`.
std::string architectureOf(const CpuTarget& cpu);
bool runsOnHost(const CpuTarget& cpu);

/// Registers LLVM's back ends, once.
void initializeLlvm();

}  // namespace baton::codegen
