// The order in which a graph's nodes can run. ONNX asks for it in the file, but ONNX Runtime does not.
#pragma once

#include "core/support/function_ref.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// Visits each name that the node reads, within its graphs too.
void forEachUse(const Node& node, FunctionRef<void(const std::string&)> visit);

/// The nodes in the order of the file, except that one comes earlier where another needs it. A cycle is cut
/// somewhere, so that one of its nodes reads what nothing before it defines.
std::vector<const Node*> sortedNodes(const Graph& graph);

}  // namespace baton::onnx
