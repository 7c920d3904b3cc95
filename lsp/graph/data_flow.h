// A function as the boxes and arrows of the graph view.
#pragma once

#include <string>
#include <vector>

#include "core/ir/module.h"

namespace baton::lsp {

struct FlowNode {
  const ExprNode* node = nullptr;
  /// `input`, `constant`, `call` or `structure`.
  std::string_view kind;
  std::string label;
  /// Positions of earlier nodes.
  std::vector<uint32_t> inputs;
  /// The fused or offloaded function that the node calls, if it calls one.
  const Function* callee = nullptr;
};

/// The kind of work that decides a call's colour, such as `product` or `pooling`.
std::string_view familyOf(const FlowNode& call);

/// A `let` has no box: arrows go from its value to the uses of its variable. A fused function is one box.
std::vector<FlowNode> dataFlowOf(const Module& module, Symbol function);

}  // namespace baton::lsp
