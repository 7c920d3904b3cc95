// The program that the runtime interprets between kernels.
#pragma once

#include <string>
#include <vector>

#include "compiler/host/kernel_table.h"

namespace baton {

/// A global that can be called from outside.
struct EntryPoint {
  Symbol name;
  /// For each input, with tuples flattened, the keys that may name it. The first is its name.
  std::vector<std::vector<std::string>> inputKeys;
  /// One for each tensor of the result.
  std::vector<std::string> outputNames;
  /// As `stateAxesOf` gives them. The last inputs and results are then the state.
  Shape stateAxes;
};

struct HostProgram {
  std::vector<uint64_t> words;
  WeightTable weights;

  const BatonProgram& header() const { return *reinterpret_cast<const BatonProgram*>(words.data()); }
};

/// What a program records about the code beside it.
struct CodeFacts {
  std::vector<std::string> cpuFeatures;
  std::string deviceCode;
  int64_t bytes = 0;
};

/// Why values of a global's type cannot pass through a call from outside; empty if they can.
std::string whyNotCallable(const Module& module, const BaseFunction& function);

/// Needs a module from `lowerToKernels`, and its kernels compiled.
HostProgram buildHostProgram(const Module& module, const std::vector<EntryPoint>& entries,
                             const KernelTable& kernels, const CodeFacts& code);

}  // namespace baton
