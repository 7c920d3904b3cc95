// The inputs of a model as the parameters of `@main`.
#pragma once

#include "formats/onnx/builder/program_builder.h"
#include "formats/onnx/import.h"

namespace baton::onnx {

/// The initialisers that are also listed as inputs, and that a run may therefore replace, by name.
using Defaults = std::map<std::string, Tensor>;
Defaults defaultsOf(const Model& model);

/// The graph's inputs by name. One with an initialiser is left out unless it is among the `defaults`.
std::map<std::string, Value> declareInputs(ProgramBuilder& builder, const Graph& graph,
                                           const Defaults& defaults, const ImportOptions& options);

}  // namespace baton::onnx
