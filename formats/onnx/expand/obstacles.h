// What keeps nodes from being converted, in the nodes' own terms.
#pragma once

#include "formats/onnx/builder/value.h"

namespace baton::onnx {

struct Obstacle {
  /// It lives as long as its graph.
  const Node* node = nullptr;
  /// It blames the node's inputs and attributes.
  RelationError error;
  bool isUnsupported = false;

  /// For the exception that converting the node with these inputs has thrown.
  static Obstacle of(const Node& node, const Values& inputs, const std::exception& thrown);
  /// Whether other sizes could remove it.
  bool isAboutSizes() const;
};
using Obstacles = std::vector<Obstacle>;

/// Its message lists the obstacles by operator and reason.
class Obstructed : public Refusal {
 public:
  explicit Obstructed(Obstacles found);
  Obstacles obstacles;
};

/// What messages and `let`s call the node: its name, or else that of its first output.
std::string layerName(const Node& node);

}  // namespace baton::onnx
