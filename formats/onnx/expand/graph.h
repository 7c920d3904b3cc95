// Converting a model's graph, node by node.
#pragma once

#include "formats/onnx/builder/program_builder.h"
#include "formats/onnx/expand/obstacles.h"

namespace baton::onnx {

/// What the nodes of a graph mean.
struct Definitions {
  const Opsets& opsets;
  const Model::Functions& functions;
};

/// The types that the inputs of sub-graphs were last given.
using InputTypes = std::map<const Port*, Type>;

/// What a caller wants to learn besides the outputs.
struct Watched {
  InputTypes* inputTypes = nullptr;
  /// Gets each tensor that the graph's own nodes give, under a `let` of its name even if it needs no
  /// computing.
  Values* bindings = nullptr;
};

/// The graph's outputs, given its inputs by name. Throws `Obstructed` with every node that stands in the way,
/// or another `Refusal` for its outputs.
Values convertGraph(ProgramBuilder& builder, const Graph& graph, Definitions definitions,
                    const std::map<std::string, Value>& inputs, Watched watched = {});

}  // namespace baton::onnx
