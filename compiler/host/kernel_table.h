// The PrimFuncs and ExternFuncs that a program calls, and the code that each becomes.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/codegen/llvm/cpu_code.h"
#include "compiler/host/accelerator.h"
#include "compiler/host/program_writer.h"
#include "core/ir/module.h"

namespace baton {

struct KernelInfo {
  Symbol name;
  Ref<BaseFunction> function;
  /// Of tensors, with tuples flattened.
  std::vector<Type> params, results;
  std::optional<DeviceKernel> device;
  /// Within `KernelTable::symbols`; -1 for a kernel on the device that has no prologue.
  int32_t symbol = -1;
  codegen::KernelNeeds needs;

  bool isExtern() const { return function->is<ExternFunc>(); }
  /// Whether it can be a step of a plan.
  bool isStatic() const {
    return !isExtern() && function->type().isStatic() && !(device && device->prologue);
  }
  /// What runs on the CPU, if anything.
  const loop::Kernel* hostCode() const;
  int64_t scratchBytes() const { return device ? device->scratchBytes : needs.scratchBytes; }
};

class KernelTable {
 public:
  /// Takes the kernels that `roots` reach, and offers each PrimFunc to the accelerator, which may be null.
  KernelTable(const Module& module, std::span<const Symbol> roots, Accelerator* accelerator,
              const std::string& symbolPrefix);

  /// Compiles what stays on the CPU, and learns what it needs.
  std::vector<std::string> compile(const CpuTarget& cpu, codegen::CodeForm form,
                                   const std::function<void(size_t done, size_t total)>& progress);
  /// Adds every kernel to the program under its number here.
  void describe(ProgramWriter& writer) const;

  std::optional<int32_t> find(Symbol global) const;
  const KernelInfo& operator[](int32_t number) const { return kernels_[number]; }
  /// The names of `BatonModule::functions`: the generated ones, then from `firstExtern` on those to be
  /// linked.
  const std::vector<std::string>& symbols() const { return symbols_; }
  size_t firstExtern() const { return firstExtern_; }

 private:
  std::vector<KernelInfo> kernels_;
  std::unordered_map<Symbol, int32_t> numbers_;
  std::vector<std::string> symbols_;
  size_t firstExtern_ = 0;
};

/// The types of a signature, with its unknown extents numbered as `BatonTensorType::dims` wants.
std::vector<BatonTensorType> describeSignature(ProgramWriter& writer, std::span<const Type> tensors,
                                               std::span<const std::string> names = {});

/// The tensors within a type, depth first. Throws `ProgramError`, naming `what`, if it holds anything else.
std::vector<Type> requireTensors(Type type, std::string_view what, SourceRange range);

}  // namespace baton
