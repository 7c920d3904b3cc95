// Fully connected layers and matrix products.
#include "formats/tflite/convert/products.h"

namespace baton::tflite {
namespace {

Value productCall(const Product& product, std::string_view prefix, Values args, const Attrs& attrs) {
  const auto multiply = [&](Value left, Value right) {
    args[0] = left;
    args[1] = right;
    return call(strFormat("{}.{}", prefix, product.name), args, attrs);
  };
  return product.name == "batch_matmul" ? overBatches(args[0], args[1], args[1].dim(-2), multiply)
                                        : multiply(args[0], args[1]);
}

/// Floats as steps from 0, and the size of a step.
struct Steps {
  Value integers;
  Value scale;
};

Steps symmetricSteps(Value x, const Integers& axes) {
  constexpr int kMost = 127;
  const Value range = reduced("max", abs(x), axes), usable = where(equal(range, 0), kMost, range);
  return {converted(clip(call("round", {x * (kMost / usable)}), -kMost, kMost), kInt8), usable / kMost};
}

/// The range takes in 0, which gets a step of its own.
Steps asymmetricSteps(Value x, const Integers& axes) {
  constexpr int kLeast = -128, kMost = 127;
  const Value low = converted(minimum(reduced("min", x, axes), 0), kFloat64);
  const Value high = converted(maximum(reduced("max", x, axes), 0), kFloat64);
  const Value step = where(equal(low, high), 1, (high - low) / (kMost - kLeast)),
              scale = converted(step, kFloat32);
  const Value zero = converted(call("round", {kLeast - low / step}), kFloat32);
  // The product is rounded before the sum, which the clip keeps a compiler from fusing with it.
  const Value steps = clip(x * (1 / scale), kLeast - kMost - 1, kMost - kLeast + 1);
  return {converted(clip(call("round", {steps + zero}), kLeast, kMost) - zero, kInt16), scale};
}

Value convertFullyConnected(const Layer& layer) {
  enum : uint8_t { kActivation, kWeightsFormat, kKeepsAxes, kAsymmetric, kBiasType };
  if (layer.options.choice(kWeightsFormat) != 0) throw Refusal("shuffled weights are not supported");
  Input data = layer.input(0);
  const Input weight = layer.input(1);
  const Value bias = layer.has(2) ? reshape(layer[2], {layer[2].size()}) : Value();
  const Product dense = Product::dense(weight.value);
  const Index shape = data.value.shape();
  data.value = reshape(data.value, {data.value.size() / weight.value.dim(1), weight.value.dim(1)});
  Value result;
  if (data.isQuantized()) {
    // Unlike the other kernels, this one scales its sums in float64.
    const Value sums = dense.sums(layer, data, weight, sumType(layer, data, bias, kBiasType));
    result = requantized(layer, withBias(sums, bias), sumScales(data, weight), 0, layer.output(),
                         tfliteRounding().with("compute_dtype", "float64"));
  } else {
    result = withBias(dense.hybrid(layer, data.value, weight, 1, layer.options.flag(kAsymmetric)), bias);
  }
  result = activated(result, activationIn(layer, kActivation), layer.output());
  if (!layer.options.flag(kKeepsAxes) || shape.empty()) return result;
  return reshape(result, withEntry(shape, shape.size() - 1, weight.value.dim(0)));
}

Value convertBatchMatmul(const Layer& layer) {
  enum : uint8_t { kTransposesLeft, kTransposesRight, kAsymmetric };
  Input left = layer.input(0), right = layer.input(1);
  const int columns = right.value.axis(layer.options.flag(kTransposesRight) ? -2 : -1);
  if (right.quantization.scales.size() > 1 && right.quantization.axis != columns)
    throw Refusal("the scales of its second input must be those of the result's columns");
  const auto flipped = [](Value x) {
    Integers axes = axisRange(0, x.rank());
    std::swap(axes[x.axis(-1)], axes[x.axis(-2)]);
    return rearranged(x, axes);
  };
  if (layer.options.flag(kTransposesLeft)) left.value = flipped(left.value);
  if (!layer.options.flag(kTransposesRight)) right.value = flipped(right.value);
  const Product product{"batch_matmul", {{"transpose_b", true}}};
  if (!left.isQuantized())
    return product.hybrid(layer, left.value, right, 1, layer.options.flag(kAsymmetric));
  const Value sums = product.sums(layer, left, right, left.dtype == kInt16 ? kInt64 : kInt32);
  if (!layer.output().isQuantized()) return sums;
  return requantized(layer, sums, sumScales(left, right), 0, layer.output());
}

}  // namespace

Product Product::dense(Value weight) { return {"dense", {{"units", fixedExtent(ofRank(weight, 2).dim(0))}}}; }

Value Product::ofFloats(Value data, Value weight) const {
  return productCall(*this, "nn", {data, converted(weight, data.dtype())}, attrs);
}

Value Product::sums(const Layer& layer, const Input& data, const Input& weight, DType dtype) const {
  const Value dataZero = zerosOf(layer, data), weightZero = zerosOf(layer, weight);
  if (weight.dtype.bits > 8 || (name == "batch_matmul" && data.dtype.bits > 8)) {
    // No `qnn` operator takes these.
    const auto centred = [&](const Input& x) { return converted(x.value, dtype) - x.zero(); };
    return productCall(*this, "nn", {centred(data), centred(weight)}, attrs);
  }
  return productCall(
      *this, "qnn",
      {data.value, weight.value, dataZero, weightZero, scalesOf(layer, data), scalesOf(layer, weight)},
      attrs.with("out_dtype", dtype));
}

Value Product::hybrid(const Layer& layer, Value data, const Input& given, int axes, bool isAsymmetric) const {
  if (!given.isQuantized()) return ofFloats(data, given.value);
  const Input weight = hybridWeight(given);
  const Integers within = axisRange(data.axis(-axes), data.rank());
  const Steps steps = isAsymmetric ? asymmetricSteps(data, within) : symmetricSteps(data, within);
  const Value total = sums(layer, {Encoding::of(steps.integers.dtype(), 1, 0), steps.integers},
                           {Encoding::of(weight.dtype, 1, 0), weight.value}, kInt32);
  return converted(total, kFloat32) * (steps.scale * scalesOf(layer, weight));
}

Value rearranged(Value weight, const Integers& axes, const Index& shape) {
  const Value::Data& made = weight.data();
  // Weights that the file holds as float16 stay so.
  if (weight.isCallOf("cast") && made.args[0].constant())
    return converted(rearranged(made.args[0], axes, shape), weight.dtype());
  ofRank(weight, static_cast<int>(axes.size()));
  if (!weight.constant())
    return shape.empty() ? transpose(weight, axes) : reshape(transpose(weight, axes), shape);
  Tensor moved = weight.constant()->transposed(axes);
  if (!shape.empty()) moved = moved.reshaped(*constantsOf(shape));
  const Value stored = weight.builder().constant(moved.contiguous(), made.name);
  stored.data().isWeight = made.isWeight;
  return stored;
}

Value withBias(Value x, Value bias) {
  return bias ? call("nn.bias_add", {x, converted(bias, x.dtype())}, {{"axis", x.rank() - 1}}) : x;
}

Input hybridWeight(Input weight) {
  if (weight.dtype == kUInt8) weight.value = converted(weight.value, weight.dtype = kInt8);
  weight.quantization.zeros = {0};
  return weight;
}

std::vector<double> sumScales(const Encoding& data, const Encoding& weight) {
  std::vector<double> scales;
  for (const float scale : weight.quantization.scales) scales.push_back(data.scale() * scale);
  return scales;
}

DType sumType(const Layer& layer, const Encoding& data, Value bias, int biasTypeField) {
  if (data.dtype != kInt16) return kInt32;
  const DType stated = bias ? bias.dtype() : ElementType::numbered(layer.options.choice(biasTypeField)).dtype;
  return stated == kInt32 ? kInt32 : kInt64;
}

void addProducts(Converters& all) {
  all["BATCH_MATMUL"] = convertBatchMatmul;
  all["FULLY_CONNECTED"] = convertFullyConnected;
}

}  // namespace baton::tflite
