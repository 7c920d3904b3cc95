// Writing a model as verbatim text, in which each node is one call.
#pragma once

#include <set>

#include "formats/onnx/read/model.h"

namespace baton::onnx {

struct VerbatimText {
  std::string text;
  /// By the name of the parameter.
  NamedTensors weights;
};

/// What the signature of `@main` shows of the graph's inputs.
struct ShownInputs {
  /// By name. An input that is not here has no type.
  std::map<std::string, Type> types;
  /// The initialisers that a run may replace, which are parameters however small they are.
  std::set<std::string> defaults;
};

/// Any model gives text, which has errors where the model has.
VerbatimText verbatimText(const Model& model, const ShownInputs& inputs);

}  // namespace baton::onnx
