// What `baton export` does. The command line, Python and the language server all come through here.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/passes/given_sizes.h"
#include "project/config.h"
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

  /// Ends in `.onnx` or `.relay`.
  std::string output;
};

struct ExportReport {
  /// The keys of the weights that nothing in the whole program takes.
  std::vector<std::string> unusedWeights;
  Diagnostics warnings;
};

/// Cuts the typed module and writes it with its weights. Throws `ProgramError` at what the output cannot
/// express, and `Error` for a faulty request.
ExportReport exportModule(const Module& module, const ExportRequest& request, Outputs outputs);

}  // namespace baton
