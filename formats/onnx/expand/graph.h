// Converting a model's graph, node by node.
#pragma once

#include "formats/onnx/builder/program_builder.h"

namespace baton::onnx {

/// The graph's outputs, given its inputs by name. Throws `Refusal` with a list of every node that stands in
/// the way.
Values convertGraph(ProgramBuilder& builder, const Model& model, const std::map<std::string, Value>& inputs);

}  // namespace baton::onnx
