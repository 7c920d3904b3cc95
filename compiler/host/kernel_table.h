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

/// One of a kernel's functions on the CPU.
struct HostFunction {
  std::shared_ptr<const loop::Kernel> code;
  /// Within `KernelTable::symbols`; -1 if there is no such function.
  int32_t symbol = -1;
  codegen::KernelNeeds needs;
};

struct KernelInfo {
  Symbol name;
  Ref<BaseFunction> function;
  /// Of tensors, with tuples flattened.
  std::vector<Type> params, results;
  /// The prologue checks sizes and declares the results. The work is done by `body` or on the device, unless
  /// the kernel is a view. A C function is a body without code.
  HostFunction prologue, body;
  std::optional<DeviceKernel> device;
  /// The parameter whose elements the result has, if the kernel is a view.
  std::optional<size_t> viewed;
  /// The parameter that the result starts as a copy of, and whose memory it may be given instead.
  std::optional<size_t> replaceable;
  /// Whether the shapes of its results follow from those of its parameters, so that it can be a step of a
  /// plan.
  bool isPlanned = false;
  codegen::PlannedTemporaries temporaries;
  /// For each parameter, whether the work needs its elements.
  std::vector<bool> readsParam;

  bool isExtern() const { return function->is<ExternFunc>(); }
  /// Whether the compiler can lay out all its memory.
  bool isStatic() const { return function->type().isStatic() && !prologue.code; }
  /// The kernel's parameters, and its results followed by the temporaries that the runtime allocates.
  const loop::Kernel& declarations() const;
  int64_t scratchBytes() const { return device ? device->scratchBytes : body.needs.scratchBytes; }
};

/// The number of different variables in the shapes of a kernel's parameters.
size_t countVariables(const loop::Kernel& kernel);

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
  void addSymbol(HostFunction& function, std::string symbol);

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
