// What ONNX asks of a node that its converter does not need, and that a runtime would refuse the model for.
#pragma once

#include "core/types/dialect.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// Checks the call's attributes and the number of its inputs and outputs against its operator in that opset.
std::optional<FormFault> checkForm(const Call& call, const Node& node, int64_t opset);

/// Checks the inputs that must have one element type. A left-out input has no type.
std::optional<RelationError> checkElementTypes(const Node& node, std::span<const Type> inputs);

}  // namespace baton::onnx
