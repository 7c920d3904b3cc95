// The element-wise operators that ONNX Runtime's tools write, most of them forms of Gelu.
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

Value convertBiasSplitGelu(Layer& layer) {
  const Value x = layer[0] + layer[1];
  const Values halves = split(x, x.axis(-1), Index(2, x.dim(-1) / 2));
  return halves[0] * geluByErf(halves[1]);
}

/// With a weight, the gate is still to be projected to one number for each row.
Value convertGatedAdd(Layer& layer) {
  return layer[0] + layer[1] * (layer.has(3) ? sigmoid(matmul(layer[2], layer[3])) : layer[2]);
}

}  // namespace

void addFusedActivations(Converters& all) {
  all["com.microsoft.BiasAdd"] = [](Layer& layer) { return layer[0] + layer[1] + layer[2]; };
  all["com.microsoft.BiasGelu"] = [](Layer& layer) { return geluByErf(layer[0] + layer[1]); };
  all["com.microsoft.BiasSplitGelu"] = convertBiasSplitGelu;
  all["com.microsoft.FastGelu"] = [](Layer& layer) { return geluByTanh(plusInput(layer[0], layer, 1)); };
  all["com.microsoft.GatedAdd"] = convertGatedAdd;
  all["com.microsoft.Gelu"] = [](Layer& layer) { return geluByErf(layer[0]); };
  all["com.microsoft.QuickGelu"] = [](Layer& layer) {
    return layer[0] * sigmoid(layer[0] * layer.real("alpha", 1.702));
  };
}

}  // namespace baton::onnx
