// The way back to TVM: a module as text that TVM 0.19 parses, builds and runs, with its weights.
#pragma once

#include <string>

#include "core/ir/module.h"
#include "project/outputs.h"

namespace baton::tvm {

struct WrittenProgram {
  std::string text;
  /// By the names of the parameters in the text.
  NamedTensors weights;
  /// Where TVM's results may differ, and what else its user must know.
  Diagnostics warnings;
};

/// For a typed module with a `@main`, whose weights are keyed by the names of its parameters, or `NAME.0` for
/// a tuple's field. Throws `ProgramError` at each thing that TVM has no way to say.
WrittenProgram writeProgram(const Module& module, const NamedTensors& weights);

/// Writes the text, and the weights to a `.params` file beside it. Throws `Error`.
void saveProgram(const std::string& path, const WrittenProgram& program, Outputs outputs);

}  // namespace baton::tvm
