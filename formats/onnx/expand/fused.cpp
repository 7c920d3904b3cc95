#include "formats/onnx/expand/fused.h"

namespace baton::onnx {

Values expandAs(const Layer& layer, const std::string& op, Values inputs, const Attributes& attributes) {
  // Fixed, so that a model's own opset does not change what its fused nodes mean.
  constexpr int64_t kOpset = 21;
  const Node node{.op = op};
  const auto noGraphs = [](const Graph&, const Values&) { return Values(); };
  return Layer(layer.builder, node, attributes, std::move(inputs), kOpset, noGraphs).convert();
}

Attributes windowAttributes(const Layer& layer) {
  Attributes attributes;
  for (const char* name : {"auto_pad", "ceil_mode", "count_include_pad", "dilations", "group", "kernel_shape",
                           "pads", "strides"}) {
    if (const Attribute* found = layer.find(name)) attributes.emplace(name, *found);
  }
  return attributes;
}

}  // namespace baton::onnx
