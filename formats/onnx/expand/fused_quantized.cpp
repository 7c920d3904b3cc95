// The rarer operators of ONNX Runtime's quantisers, and those that its optimiser gives the channels last.
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

/// An input in floats, by the scale and zero point that follow it.
Value realInput(const Layer& layer, size_t input) {
  const Value zeroPoint = layer.has(input + 2) ? layer[input + 2] : Value();
  return expandAs(layer, "DequantizeLinear", {layer[input], layer[input + 1], zeroPoint})[0];
}

Value quantizedOutput(const Layer& layer, Value x, size_t scale, DType dtype) {
  const Value zeroPoint = layer.has(scale + 1) ? layer[scale + 1] : zeros(layer.builder, {}, dtype);
  return expandAs(layer, "QuantizeLinear", {x, layer[scale], zeroPoint})[0];
}

Value convertQLinearWhere(Layer& layer) {
  return quantizedOutput(layer, where(layer[0], realInput(layer, 1), realInput(layer, 4)), 7,
                         layer[1].dtype());
}

Value convertQLinearReduceMean(Layer& layer) {
  const Value x = realInput(layer, 0);
  Integers axes = layer.integers("axes");
  if (axes.empty()) axes = axisRange(0, x.rank());
  const Value mean = layer.flag("keepdims", true) ? reduced("mean", x, axes) : reducedAway("mean", x, axes);
  return quantizedOutput(layer, mean, 3, layer[0].dtype());
}

/// The standard operator `op`, with the channels of its first input and its output last if `channelsLast`.
Value inLayout(const Layer& layer, const std::string& op, bool channelsLast) {
  const int channels = channelsLast ? -1 : 1;
  Values inputs{moveAxis(layer[0], channels, 1)};
  for (size_t i = 1; i < layer.inputCount(); ++i) inputs.push_back(layer.has(i) ? layer[i] : Value());
  return moveAxis(expandAs(layer, op, inputs, windowAttributes(layer))[0], 1, channels);
}

/// The values of bitsandbytes' codes of 4 bits, as shares of a block's largest magnitude.
Value codeBook(const Layer& layer) {
  const std::vector<double> kFloats = {0,         1 / 192.0, 8 / 12.0,  1,          4 / 12.0,  6 / 12.0,
                                       2 / 12.0,  3 / 12.0,  -0.0,      -1 / 192.0, -8 / 12.0, -1,
                                       -4 / 12.0, -6 / 12.0, -2 / 12.0, -3 / 12.0};
  const std::vector<double> kNormalQuantiles = {
      -1,        -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.09105004, 0,
      0.0795803, 0.1609302,  0.2461123,   0.33791524, 0.44070983,  0.562617,    0.72295684,  1};
  const int64_t kind = layer.integer("quant_type");
  if (kind != 0 && kind != 1) throw Refusal("`quant_type` must be 0 or 1");
  return layer.builder.constant(Tensor::ofReals(kFloat32, {16}, kind == 0 ? kFloats : kNormalQuantiles));
}

/// The weight's blocks run on from one row into the next, and each byte's high half comes first.
Value convertMatMulBnb4(Layer& layer) {
  const int64_t rows = layer.integer("N"), columns = layer.integer("K"), block = layer.integer("block_size");
  if (std::min({rows, columns, block}) < 1 || std::max({rows, columns, block}) > INT32_MAX)
    throw Refusal("`N`, `K` and `block_size` must be positive and fit in 32 bits");
  const auto asMatrix = [&](Value all) {
    return reshape(slice(reshape(all, {all.size()}), 0, 0, rows * columns), {rows, columns});
  };
  const Value bytes = layer[1];
  const Value codes = stack({arithmetic("right_shift", bytes, 4), arithmetic("bitwise_and", bytes, 15)}, -1);
  const Value weight = take(codeBook(layer), converted(asMatrix(codes), kInt32), 0, "clip") *
                       asMatrix(repeat(widened(layer[2]), block, 0));
  const Value x = widened(layer[0]);
  return converted(layer.flag("transB", true) ? matmulTransposed(x, weight) : matmul(x, weight),
                   layer[0].dtype());
}

}  // namespace

void addFusedQuantized(Converters& all) {
  all["com.microsoft.MatMulBnb4"] = convertMatMulBnb4;
  all["com.microsoft.NhwcMaxPool"] = [](Layer& layer) { return inLayout(layer, "MaxPool", true); };
  all["com.microsoft.QLinearConv"] = [](Layer& layer) {
    return inLayout(layer, "QLinearConv", layer.flag("channels_last"));
  };
  all["com.microsoft.QLinearReduceMean"] = convertQLinearReduceMean;
  all["com.microsoft.QLinearWhere"] = convertQLinearWhere;
}

}  // namespace baton::onnx
