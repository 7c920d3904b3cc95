#include "core/analysis/channels.h"

#include "core/analysis/calls.h"
#include "core/ops/nn/layout.h"

namespace baton {
namespace {

bool hasKernelLayout(const Call& layer) { return layer.op->findAttr("kernel_layout") != nullptr; }

std::optional<int> wholeAxis(const std::string& layoutText, char letter) {
  const std::optional<Layout> layout = Layout::parse(layoutText);
  if (!layout || layout->find(letter) < 0 || layout->factor(letter) != 1) return std::nullopt;
  return layout->find(letter);
}

/// The axis of a matrix product's operand, counted from the end, after an exchange of the last two.
std::optional<int> matrixAxis(const Call& product, size_t operand, int fromEnd) {
  const std::string_view exchange = operand == 0 ? "transpose_a" : "transpose_b";
  // A dense layer has no such attributes, and its weight is always transposed.
  const bool isTransposed = product.op->findAttr(exchange) ? product.read().flag(exchange) : operand == 1;
  const int axis = product.arg(operand)->type().rank() - (isTransposed ? 3 - fromEnd : fromEnd);
  const bool isPacked = operand == 1 && product.op->findAttr("weight_layout");
  return axis < 0 || isPacked ? std::nullopt : std::optional(axis);
}

}  // namespace

bool isConvolution(const OpDef& op) {
  return isOneOf(op.name, {"nn.conv1d", "nn.conv2d", "nn.conv3d", "qnn.conv2d"});
}

bool isTransposedConvolution(const OpDef& op) {
  return isOneOf(
      op.name, {"nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose", "qnn.conv2d_transpose"});
}

std::string_view layoutAttribute(const OpDef& op) {
  return op.findAttr("data_layout") ? "data_layout" : "layout";
}

const std::string& resultLayout(const Call& layer) {
  // A pooling's `out_layout` is only a hint.
  const bool isRelaid =
      hasKernelLayout(layer) && layer.op->findAttr("out_layout") && !layer.read().text("out_layout").empty();
  return layer.read().text(isRelaid ? "out_layout" : layoutAttribute(*layer.op));
}

std::optional<int> inputChannelAxis(const Call& layer) {
  return hasKernelLayout(layer) ? wholeAxis(layer.read().text("data_layout"), 'C') : matrixAxis(layer, 0, 1);
}

std::optional<int> resultChannelAxis(const Call& layer) {
  return hasKernelLayout(layer) ? wholeAxis(resultLayout(layer), 'C') : layer.type().rank() - 1;
}

std::optional<int> weightInputAxis(const Call& layer) {
  return hasKernelLayout(layer) ? wholeAxis(layer.read().text("kernel_layout"), 'I')
                                : matrixAxis(layer, 1, 2);
}

std::optional<int> weightOutputAxis(const Call& layer) {
  return hasKernelLayout(layer) ? wholeAxis(layer.read().text("kernel_layout"), 'O')
                                : matrixAxis(layer, 1, 1);
}

}  // namespace baton
