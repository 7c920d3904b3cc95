// The versions of ONNX's operators that the converters implement.
#pragma once

#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// By domain. An operator can change in any new opset, with no new attribute to show it.
const Opsets& newestOpsets();

/// Throws `Refusal` if the node may mean something else, in these opsets, than its converter computes.
void requireKnownVersion(const Node& node, const Opsets& opsets);

}  // namespace baton::onnx
