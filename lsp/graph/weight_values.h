// The tensors that a program's parameters and constants stand for.
#pragma once

#include <string>

#include "core/support/pointer_map.h"
#include "project/load.h"
#include "project/weights.h"

namespace baton::lsp {

class WeightValues {
 public:
  /// Maps the file of weights, by default the program's, and reads no elements. One that is damaged counts
  /// as absent.
  WeightValues(const Program& program, std::string path);

  /// Whether the node is a parameter or a constant that the file of weights has.
  bool isStored(const ExprNode& node) const { return stored_.find(&node) != nullptr; }
  /// The range and mean of such a node, or of a constant in the text; otherwise empty.
  std::string describe(const ExprNode& node) const;

 private:
  void match(const Module& module, KeyedTensors tensors);

  PointerMap<Tensor> stored_;
};

}  // namespace baton::lsp
