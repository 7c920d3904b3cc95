// Quantised models, both as pairs of quantise and dequantise and as operators on integers.
#include "formats/onnx/expand/attention.h"
#include "formats/onnx/expand/blocks.h"
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// Relay's default sends ties away from zero.
constexpr const char* kRounding = "TOEVEN";

Value collapsed(Value parameter) { return parameter.size().is(1) ? reshape(parameter, {}) : parameter; }

/// A float32 scale and an int32 zero point, each a scalar or a vector along `axis`.
struct Quantization {
  Value scale;
  Value zero;
  int64_t axis = -1;

  bool isPerTensor() const { return scale.rank() == 0 && zero.rank() == 0; }
  Attrs attrs() const { return isPerTensor() ? Attrs() : Attrs{{"axis", axis}}; }
};

Value zeroPointIn(Layer& layer, size_t input) {
  const Value none = layer.builder.scalar(Scalar::ofInteger(kInt32, 0));
  if (!layer.has(input)) return none;
  if (const Tensor* known = layer[input].constant(); known && known->integers() == Integers(known->size(), 0))
    return none;
  if (const Tensor* known = layer[input].constant(); known && known->size() == 1) {
    return layer.builder.scalar(Scalar::ofInteger(kInt32, known->integer(0)));
  }
  return converted(collapsed(layer[input]), kInt32);
}

/// The scale at this input, and the zero point at the next.
Quantization quantizationIn(Layer& layer, size_t input, int64_t axis = -1) {
  return {converted(collapsed(layer[input]), kFloat32), zeroPointIn(layer, input + 1), axis};
}

Value dequantized(Value x, const Quantization& q) {
  return call("qnn.dequantize", {x, q.scale, q.zero}, q.attrs());
}

Value quantized(Value x, const Quantization& q, DType dtype) {
  return call("qnn.quantize", {converted(x, kFloat32), q.scale, q.zero},
              q.attrs().with("out_dtype", dtype).with("rounding", kRounding));
}

/// A parameter for each element, from one for each block along `axis`.
Value unblocked(Layer& layer, Value parameter, int64_t axis) {
  if (parameter.rank() == 0) return parameter;
  return slice(repeat(parameter, layer.integer("block_size"), axis), axis, 0, layer[0].dim(axis));
}

Value convertDequantize(Layer& layer) {
  const Quantization q = quantizationIn(layer, 1, layer.integer("axis", 1));
  const DType dtype = layer.dtype("output_dtype", layer[1].dtype());
  if (!layer.flag("block_size") || q.scale.rank() == 0) {
    const Codes codes = keptPacked(layer[0], q.zero);
    return converted(dequantized(codes.integers, {q.scale, codes.zero, q.axis}), dtype);
  }
  const Codes codes = keptPacked(layer[0], q.zero.rank() == 0 ? q.zero : layer[2]);
  return converted(dequantizedInBlocks(codes, layer[1], q.axis, layer.integer("block_size")), dtype);
}

Value convertQuantize(Layer& layer) {
  const Quantization q = quantizationIn(layer, 1, layer.integer("axis", 1));
  const DType dtype = layer.dtype("output_dtype", layer.has(2) ? layer[2].dtype() : kUInt8);
  if (!dtype.isInteger()) throw Refusal("it must give integers, not {}", dtype);
  const DType precision = layer.dtype("precision", layer[1].dtype());
  const bool isBlocked = layer.flag("block_size");
  if (!isBlocked && (precision == kFloat32 || !layer.find("precision"))) return quantized(layer[0], q, dtype);
  const auto spread = [&](Value parameter) {
    if (isBlocked || parameter.rank() == 0) return unblocked(layer, parameter, q.axis);
    return expandDims(parameter, 1, layer[0].rank() - 1 - layer[0].axis(q.axis));
  };
  const Value steps =
      converted(converted(layer[0], precision) / converted(spread(q.scale), precision), kFloat32);
  return converted(clip(roundedToEven(steps) + converted(spread(q.zero), kFloat32),
                        loop::lowest(dtype).real(), loop::highest(dtype).real()),
                   dtype);
}

/// An operand of a product of integers.
struct Factor {
  Value integers;
  Quantization q;

  /// Less its zero point, for the cases that Relay's quantised operators do not cover.
  Value centred(int trailingAxes) const {
    return converted(integers, kInt32) - (q.zero.rank() == 1 ? expandDims(q.zero, 1, trailingAxes) : q.zero);
  }
};

Factor unscaledFactor(Layer& layer, size_t input, size_t zeroPoint) {
  return {layer[input], {layer.builder.scalar(Scalar::ofReal(kFloat32, 1)), zeroPointIn(layer, zeroPoint)}};
}

Factor dynamicallyQuantized(Value x) {
  const Value low = minimum(call("min", {x}), 0), high = maximum(call("max", {x}), 0);
  const Value scale = where(equal(low, high), 1, (high - low) / 255);
  const Quantization q{scale, converted(roundedToEven(clip(-low / scale, 0, 255)), kInt32)};
  return {quantized(x, q, kUInt8), q};
}

Value convertDynamicQuantize(Layer& layer) {
  const Factor x = dynamicallyQuantized(layer[0]);
  return tupleOf({x.integers, x.q.scale, converted(x.q.zero, kUInt8)});
}

Factor factorIn(Layer& layer, size_t input) { return {layer[input], quantizationIn(layer, input + 1)}; }

Value convolveIntegers(Layer& layer, const Factor& x, const Factor& weight) {
  if (x.integers.rank() > 4 || !x.q.isPerTensor())
    return convolve(layer, x.centred(0), weight.centred(weight.integers.rank() - 1));
  return convolveQuantized(layer, x.integers, weight.integers,
                           {x.q.zero, weight.q.zero, x.q.scale, weight.q.scale});
}

bool areBatches(const Factor& a, const Factor& b) {
  return a.integers.rank() >= 2 && b.integers.rank() > 2 && a.q.isPerTensor() && b.q.isPerTensor();
}

Value multiplyBatches(const Factor& a, const Factor& b) {
  const Value rows = moveAxis(b.integers, -1, -2);
  return overBatches(a.integers, rows, rows.dim(-2), [&](Value left, Value right) {
    return call("qnn.batch_matmul", {left, right, a.q.zero, b.q.zero, a.q.scale, b.q.scale},
                {{"out_dtype", kInt32}, {"transpose_b", true}});
  });
}

Value multiplyIntegers(const Factor& a, const Factor& b) {
  if (areBatches(a, b)) return multiplyBatches(a, b);
  if (b.integers.rank() != 2 || !a.q.isPerTensor() || b.q.zero.rank() > 1 || b.q.scale.rank() > 1) {
    return matmul(a.centred(1), b.centred(0));
  }
  const Value rows = transpose(b.integers, {1, 0});
  const Attrs attrs{{"out_dtype", kInt32}};
  return call("qnn.dense", {a.integers, rows, a.q.zero, b.q.zero, a.q.scale, b.q.scale},
              rows.dim(0).isConstant() ? attrs.with("units", rows.dim(0).integer()) : attrs);
}

/// Sums of products as floats of the weight's scale's type, with the bias if there is one.
Value scaledSums(Layer& layer, Value sums, Value dataScale, Value weightScale, size_t bias) {
  const Value scale = converted(collapsed(dataScale), kFloat32) * converted(collapsed(weightScale), kFloat32);
  const Value real = converted(sums, kFloat32) * scale;
  return converted(layer.has(bias) ? real + converted(layer[bias], kFloat32) : real, weightScale.dtype());
}

Value convertDynamicQuantizeMatMul(Layer& layer) {
  const Factor a = dynamicallyQuantized(layer[0]);
  return scaledSums(layer, multiplyIntegers(a, unscaledFactor(layer, 1, 3)), a.q.scale, layer[2], 4);
}

Value convertMatMulIntegerToFloat(Layer& layer) {
  const Value sums = multiplyIntegers(unscaledFactor(layer, 0, 4), unscaledFactor(layer, 1, 5));
  return scaledSums(layer, sums, layer[2], layer[3], 6);
}

Value convertQAttention(Layer& layer) {
  enum : uint8_t { kInput, kWeights, kBias, kScale, kWeightScale, kMask, kZero, kWeightZero, kPast, kAbsent };
  const Value sums =
      multiplyIntegers(unscaledFactor(layer, kInput, kZero), unscaledFactor(layer, kWeights, kWeightZero));
  const Value projected = scaledSums(layer, sums, layer[kScale], layer[kWeightScale], kBias);
  return attendToProjections(layer, widened(projected), projected.dtype(), {kMask, kPast, kAbsent});
}

Quantization productQuantization(Value scale, int64_t axis) {
  return {scale, scale.builder().scalar(Scalar::ofInteger(kInt32, 0)), axis};
}

/// Sums of products as the node's output, whose scale is at `input`.
Value requantized(Layer& layer, Value sums, const Quantization& from, size_t input) {
  const Quantization to = quantizationIn(layer, input);
  const DType dtype = layer[input + 1].dtype();
  if (from.scale.rank() > 1) return quantized(converted(sums, kFloat32) * from.scale, to, dtype);
  return call("qnn.requantize", {sums, from.scale, from.zero, to.scale, to.zero},
              from.attrs().with("rounding", kRounding).with("out_dtype", dtype));
}

Value convertQLinearConv(Layer& layer) {
  const Factor x = factorIn(layer, 0), weight = factorIn(layer, 3);
  const Value sums = convolveIntegers(layer, x, weight);
  return requantized(layer, layer.has(8) ? withBias(sums, layer[8]) : sums,
                     productQuantization(x.q.scale * weight.q.scale, 1), 6);
}

Value convertQLinearMatMul(Layer& layer) {
  const Factor a = factorIn(layer, 0), b = factorIn(layer, 3);
  const Value rowScale = a.q.scale.rank() == 1 ? expandDims(a.q.scale, 1) : a.q.scale;
  return requantized(layer, multiplyIntegers(a, b), productQuantization(rowScale * b.q.scale, -1), 6);
}

Value convertQGemm(Layer& layer) {
  Factor a = factorIn(layer, 0), b = factorIn(layer, 3);
  if (layer.flag("transA")) a.integers = transpose(a.integers, {1, 0});
  if (layer.flag("transB")) b.integers = transpose(b.integers, {1, 0});
  Value sums = multiplyIntegers(a, b);
  if (layer.has(6)) sums = sums + layer[6];
  const Quantization from = productQuantization(a.q.scale * b.q.scale * layer.real("alpha", 1), -1);
  return layer.has(7) ? requantized(layer, sums, from, 7) : dequantized(sums, from);
}

Value realIn(Layer& layer, size_t input) {
  return dequantized(layer[input], quantizationIn(layer, input + 1));
}

Value quantizedAt(Layer& layer, Value x, size_t input) {
  return quantized(x, quantizationIn(layer, input), layer[0].dtype());
}

template <Value (*Pool)(Layer&, Value)>
Value convertQLinearPool(Layer& layer) {
  const bool channelsLast = layer.flag("channels_last");
  const Value x = realIn(layer, 0), pooled = Pool(layer, channelsLast ? moveAxis(x, -1, 1) : x);
  return quantizedAt(layer, channelsLast ? moveAxis(pooled, 1, -1) : pooled, 3);
}

Value globalAverage(Layer& /*layer*/, Value x) { return reduced("mean", x, axisRange(2, x.rank())); }

Value convertQLinearActivation(Layer& layer) {
  const std::string name = layer.op().ends_with("Sigmoid") ? "Sigmoid" : "LeakyRelu";
  return quantizedAt(layer, activate(name, realIn(layer, 0), layer), 3);
}

Value convertQLinearConcat(Layer& layer) {
  Values parts;
  for (size_t input = 2; input < layer.inputCount(); input += 3) parts.push_back(realIn(layer, input));
  return quantized(concatenate(parts, layer.integer("axis")), quantizationIn(layer, 0), layer[1].dtype());
}

Value convertQLinearSoftmax(Layer& layer) {
  const Value x = realIn(layer, 0);
  const int axis = x.axis(layer.integer("axis", -1));
  const auto softmax = [&](Value rows) { return call("nn.softmax", {rows}, {{"axis", axis}}); };
  return quantizedAt(layer, layer.integer("opset", 13) < 13 ? overTrailingAxes(x, axis, softmax) : softmax(x),
                     3);
}

}  // namespace

void addQuantized(Converters& all) {
  addBlocks(all);
  all["ConvInteger"] = [](Layer& layer) {
    return convolveIntegers(layer, unscaledFactor(layer, 0, 2), unscaledFactor(layer, 1, 3));
  };
  all["DequantizeLinear"] = all["com.microsoft.DequantizeLinear"] = convertDequantize;
  all["DynamicQuantizeLinear"] = convertDynamicQuantize;
  all["MatMulInteger"] = [](Layer& layer) {
    return multiplyIntegers(unscaledFactor(layer, 0, 2), unscaledFactor(layer, 1, 3));
  };
  all["QLinearConv"] = convertQLinearConv;
  all["QLinearMatMul"] = convertQLinearMatMul;
  all["QuantizeLinear"] = all["com.microsoft.QuantizeLinear"] = convertQuantize;
  // What ONNX Runtime's optimiser makes of dynamic quantisation.
  all["com.microsoft.DynamicQuantizeMatMul"] = convertDynamicQuantizeMatMul;
  all["com.microsoft.MatMulIntegerToFloat"] = convertMatMulIntegerToFloat;
  // What ONNX Runtime's quantiser writes for the operators that the standard has no integer form of.
  all["com.microsoft.QAttention"] = convertQAttention;
  all["com.microsoft.QGemm"] = convertQGemm;
  all["com.microsoft.QLinearAdd"] = [](Layer& layer) {
    return quantizedAt(layer, realIn(layer, 0) + realIn(layer, 3), 6);
  };
  all["com.microsoft.QLinearAveragePool"] = convertQLinearPool<averagePool>;
  all["com.microsoft.QLinearConcat"] = convertQLinearConcat;
  all["com.microsoft.QLinearGlobalAveragePool"] = convertQLinearPool<globalAverage>;
  all["com.microsoft.QLinearLeakyRelu"] = all["com.microsoft.QLinearSigmoid"] = convertQLinearActivation;
  all["com.microsoft.QLinearMul"] = [](Layer& layer) {
    return quantizedAt(layer, realIn(layer, 0) * realIn(layer, 3), 6);
  };
  all["com.microsoft.QLinearSoftmax"] = convertQLinearSoftmax;
}

}  // namespace baton::onnx
