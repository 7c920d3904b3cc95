#include "formats/tflite/convert/quantized.h"

#include <algorithm>
#include <cmath>

#include "core/passes/rewrite/arithmetic.h"
#include "core/types/infer.h"

namespace baton::tflite {
namespace {

Value realsAs(const Layer& layer, DType dtype, const std::vector<double>& scales, std::string_view role) {
  if (scales.empty()) throw Refusal("a tensor of integers has no scale");
  if (scales.size() == 1) return layer.scalar(dtype, scales[0]);
  return layer.table(Tensor::ofReals(dtype, {std::ssize(scales)}, scales), role);
}

Value resultScale(const Layer& layer, const Encoding& result) {
  if (result.scale() == 0) throw Refusal("the scale of its result is 0");
  return scalesOf(layer, result);
}

}  // namespace

Attrs tfliteRounding() { return {{"rounding", ops::kTfliteRounding}}; }

Value scalesOf(const Layer& layer, const Encoding& encoding) {
  const std::vector<float>& scales = encoding.quantization.scales;
  return realsAs(layer, kFloat32, {scales.begin(), scales.end()}, "scales");
}

Value zerosOf(const Layer& layer, const Encoding& encoding) {
  const Integers& zeros = encoding.quantization.zeros;
  if (zeros.size() <= 1) return layer.scalar(kInt32, static_cast<double>(encoding.zero()));
  return layer.table(Tensor::ofIntegers(kInt32, {std::ssize(zeros)}, zeros), "zero_points");
}

Value qnnCall(const Layer& layer, std::string_view name, const std::vector<Input>& inputs,
              const Encoding& result, const Attrs& attrs) {
  Values args;
  for (const Input& input : inputs) args.push_back(input.value);
  for (const Input& input : inputs) args.insert(args.end(), {scalesOf(layer, input), zerosOf(layer, input)});
  args.insert(args.end(), {resultScale(layer, result), zerosOf(layer, result)});
  return call(name, args, attrs);
}

Value requantized(const Layer& layer, Value x, const std::vector<double>& scales, int64_t zero,
                  const Encoding& to, const Attrs& attrs) {
  const bool fitFloat32 =
      std::ranges::all_of(scales, [](double scale) { return roundTo(kFloat32, scale) == scale; });
  const Attrs all = scales.size() > 1 ? attrs.with("axis", x.rank() - 1) : attrs;
  return call("qnn.requantize",
              {x, realsAs(layer, fitFloat32 ? kFloat32 : kFloat64, scales, "sum_scales"),
               layer.scalar(kInt32, static_cast<double>(zero)), resultScale(layer, to), zerosOf(layer, to)},
              all.with("out_dtype", to.dtype));
}

Value dequantized(const Layer& layer, const Input& x) {
  const Value scales = scalesOf(layer, x), zeros = zerosOf(layer, x);
  const bool hasAxis = scales.rank() > 0 || zeros.rank() > 0;
  return call("qnn.dequantize", {x.value, scales, zeros},
              hasAxis ? Attrs{{"axis", x.quantization.axis}} : Attrs());
}

Value applied(const Values& operands, FunctionRef<Scalar(const Index&)> formula) {
  ProgramBuilder& builder = operands[0].builder();
  std::vector<Elements> tensors;
  Index shape;
  for (const Value operand : operands) {
    tensors.push_back({builder.expr(operand), operand.dtype()});
    shape = broadcastShapes(builder, shape, operand.shape());
  }
  // A factor of 0 can fold an operand out of the formula.
  return broadcastTo(builder.adopt(typed(makeElementwise(tensors, formula))), shape);
}

Activation activationIn(const Layer& layer, int field) {
  const int number = layer.options.choice(field);
  if (number > static_cast<int>(Activation::Tanh))
    throw Refusal("the fused activation {} is not supported", number);
  return static_cast<Activation>(number);
}

Value clamped(Value x, float low, float high, const Encoding& encoding) {
  if (!encoding.isQuantized())
    return low == 0 && std::isinf(high) ? call("nn.relu", {x}) : clip(x, low, high);
  const auto lowest = static_cast<double>(encoding.lowest()),
             highest = static_cast<double>(encoding.highest());
  const auto bound = [&](float real) {
    return std::clamp(
        std::round(real / static_cast<float>(encoding.scale())) + static_cast<double>(encoding.zero()),
        lowest, highest);
  };
  // Converters choose a result's range to be that of its activation, so there is often nothing left to do.
  return bound(low) == lowest && bound(high) == highest ? x : clip(x, bound(low), bound(high));
}

Value activated(Value x, Activation activation, const Encoding& encoding) {
  switch (activation) {
    case Activation::None:
      return x;
    case Activation::Relu:
      return clamped(x, 0, INFINITY, encoding);
    case Activation::ReluToOne:
      return clamped(x, -1, 1, encoding);
    case Activation::Relu6:
      return clamped(x, 0, 6, encoding);
    default:
      return call("tanh", {unquantized({encoding, x})});
  }
}

}  // namespace baton::tflite
