// Reading a function of `onnx.` calls as an ONNX graph, to save it, to expand it or to type one of its calls.
#pragma once

#include "core/ir/module.h"
#include "core/support/function_ref.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// All of these throw `ProgramError` at what a graph cannot hold. Nodes are named by their `span=` comments.

/// For a file. A parameter that the weights name is an initialiser, and values have their inferred types.
Graph graphToSave(const Function& function, const Module& module, const NamedTensors& weights);

/// For the converters, which also take Relay's own calls. Each variable that the body does not bind is an
/// input, with that `source`. The graph has one output.
Graph graphToExpand(const Expr& body, const Module& module);

/// The same with only this call, whose arguments are the inputs too. It has the call's outputs.
Graph graphOfCall(const ExprNode& call, const Module& module);

enum class Purpose : uint8_t { Saving, Expanding };
Model::Functions localFunctionsOf(const Module& module, Purpose purpose);

}  // namespace baton::onnx
