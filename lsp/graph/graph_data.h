// What the graph view is told about a program. `editors/graph/types.d.ts` describes it.
#pragma once

#include <string>

#include "lsp/documents/measurements.h"
#include "lsp/protocol/json.h"
#include "project/load.h"

namespace baton::lsp {

struct GraphOptions {
  /// The function to show first, without its `@`.
  std::string function = "main";
  /// What commands found out about this version of the text, if anything.
  const Measurements* measurements = nullptr;
  /// Empty for the file that the program takes by default.
  std::string weightsPath;
  /// Whether to give the range of each weight, which means reading them all.
  bool readsWeights = true;
};

/// Covers every Relay function of the program, which may have errors.
JsonText graphData(const Program& program, const GraphOptions& options);

}  // namespace baton::lsp
