// What `baton export` does. The command line, Python and the language server all come through here.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/passes/given_sizes.h"
#include "project/load.h"
#include "project/outputs.h"

namespace baton {

struct ExportRequest {
  /// The program's file. Empty for text that has none, which takes no weights that it was not given.
  std::string sourcePath;
  std::shared_ptr<const Config> config;
  /// The weights, or else the file that holds them. With neither they are found as for compiling.
  std::optional<NamedTensors> weights;
  std::string weightsPath;

  /// The names to cut at, as `cutGraph` takes them.
  std::vector<std::string> from;
  std::vector<std::string> to;
  /// The new sizes of the inputs that are left after the cut, as `resizeInputs` takes them.
  GivenSizes shapes;
  /// With this, Relay text gets only ONNX's operators too. Without it a model keeps its own opset.
  std::optional<int64_t> opset;

  /// Ends in `.onnx` or `.relay`.
  std::string output;
  /// Writes Relay as TVM 0.19 reads it, with the weights in a `.params` file.
  bool forTvm = false;
};

struct ExportReport {
  /// The keys of the weights that nothing in the whole program takes.
  std::vector<std::string> unusedWeights;
  Diagnostics warnings;
};

// The following cut, resize and rewrite a typed module as the request says. They throw `ProgramError` at what
// the output cannot express, and `Error` for a faulty request.

/// Writes the result with its weights.
ExportReport exportModule(const Module& module, const ExportRequest& request, Outputs outputs);
/// The same for a program as it was checked. Its errors do no harm if they lie outside the part that is cut
/// out. Its path and configuration are taken, and its warnings are among the report's.
ExportReport exportProgram(Program program, ExportRequest request, Outputs outputs);

struct ExportedText {
  std::string text;
  /// By the names of the parameters.
  NamedTensors weights;
  ExportReport report;
};
/// What would be written to a `.relay` file. The request's `output` is not looked at.
ExportedText exportText(const Module& module, const ExportRequest& request);

}  // namespace baton
