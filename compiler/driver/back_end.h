// The last passes, which leave the module as it is and make code from it.
#pragma once

#include "compiler/driver/compile.h"
#include "core/passes/manager/pass.h"

namespace baton {

/// Must outlive its passes, which run in the order that they are declared here.
class BackEnd {
 public:
  BackEnd(const BuildSettings& settings, std::vector<EntryPoint> entries)
      : settings_(settings), entries_(std::move(entries)) {}

  /// Finds the kernels that are called, and translates those for a GPU.
  Pass generateDeviceCode();
  /// Translates the other kernels with LLVM.
  Pass generateHostCode(codegen::CodeForm form);
  /// Writes the program that calls the kernels, with its memory plan.
  Pass planHostProgram();

  std::vector<Symbol> entryNames() const;

  /// What the passes have made so far. `objects` holds text if `generateHostCode` was asked for that.
  Artifact artifact;

 private:
  const BuildSettings& settings_;
  std::vector<EntryPoint> entries_;
  std::optional<KernelTable> kernels_;
};

}  // namespace baton
