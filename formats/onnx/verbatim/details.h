// What a file holds beyond what its text shows: documentation strings, the exporter's notes on each node, the
// declared types, and how tensors and nodes were stored. The text carries them as an outline of the model in
// its metadata section, and saving gives them back to the parts that are still there.
#pragma once

#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// The node's name as its `span=` comment has it, after the path of its module if the exporter recorded one.
std::string labelOf(const Node& node);

/// `shownInputs` are the inputs with the types that the text gives them.
Model outlineOf(const Model& model, std::vector<Port> shownInputs);

/// Completes a model that was made from a module, whose nodes are named by their labels. The outline may be
/// empty. Throws `Error` for a weight that has become an input for lack of a value.
void restoreDetails(Model& model, const Model& outline);

}  // namespace baton::onnx
