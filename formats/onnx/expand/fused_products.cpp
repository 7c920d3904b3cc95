// The convolutions and matrix products that ONNX Runtime's tools fuse with their neighbours.
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

/// Empty if the node has none.
std::string activationOf(const Layer& layer) {
  const Attribute* name = layer.find("activation");
  return name && !name->texts.empty() ? name->texts[0] : "";
}

Value convertFusedGemm(Layer& layer) {
  const Value product = convertGemm(layer);
  if (activationOf(layer).empty()) return product;
  return activate(activationOf(layer), product, [&](const char* parameter, double otherwise) {
    return layer.real(strFormat("activation_{}", parameter), otherwise);
  });
}

/// An operand of `FusedMatMul` as the product sees it. `side` is `A` or `B`.
Value transposedOperand(const Layer& layer, Value x, const std::string& side) {
  if (x.rank() < 2) return x;
  // The rows lie before the batch axes.
  if (layer.flag("transBatch" + side)) x = moveAxis(x, 0, -2);
  return layer.flag("trans" + side) ? moveAxis(x, -1, -2) : x;
}

Value convertFusedMatMul(Layer& layer) {
  return matmul(transposedOperand(layer, layer[0], "A"), transposedOperand(layer, layer[1], "B")) *
         layer.real("alpha", 1);
}

Value convertChannelsLastConv(Layer& layer) {
  const Value sums = convolve(layer, moveAxis(layer[0], -1, 1), moveAxis(layer[1], -1, 1));
  return moveAxis(finishFusedConv(layer, sums, Value()), 1, -1);
}

}  // namespace

Value finishFusedConv(const Layer& layer, Value sums, Value residual) {
  if (layer.has(2)) sums = withBias(sums, layer[2]);
  if (residual) sums = sums + residual;
  const std::string name = activationOf(layer);
  if (name.empty()) return sums;
  const Attribute* list = layer.find("activation_params");
  const auto parameter = [&](size_t position) {
    if (list && position < list->reals.size()) return list->reals[position];
    throw Refusal("`activation_params` is too short for `{}`", name);
  };
  if (name == "Clip") return clip(sums, parameter(0), parameter(1));
  return activate(name, sums,
                  [&](std::string_view which, double) { return parameter(which == "alpha" ? 0 : 1); });
}

void addFusedProducts(Converters& all) {
  all["com.microsoft.FusedConv"] = [](Layer& layer) {
    return finishFusedConv(layer, convolve(layer, layer[0], layer[1]), layer.has(3) ? layer[3] : Value());
  };
  all["com.microsoft.FusedGemm"] = convertFusedGemm;
  all["com.microsoft.FusedMatMul"] = all["com.microsoft.TransposeMatMul"] = convertFusedMatMul;
  all["com.microsoft.GemmFastGelu"] = [](Layer& layer) {
    return geluByTanh(plusInput(matmul(layer[0], layer[1]), layer, 2));
  };
  all["com.microsoft.NhwcConv"] = convertChannelsLastConv;
}

}  // namespace baton::onnx
