// Functions of one tensor, element by element, and changes of its type.
#include <cmath>
#include <numbers>

#include "core/ops/registry.h"
#include "formats/onnx/expand/fused.h"
#include "formats/tflite/convert/lookups.h"

namespace baton::tflite {
namespace {

Converter plain(const char* name) {
  return [name](const Layer& layer) { return call(name, {unquantized(layer.input(0))}); };
}

Converter clamping(float low, float high) {
  return [=](const Layer& layer) {
    const Input x = layer.input(0);
    const Encoding result = layer.output();
    const bool rescales = x.isQuantized() && (x.scale() != result.scale() || x.zero() != result.zero());
    const Value scaled = rescales ? requantized(layer, x.value, {x.scale()}, x.zero(), result) : x.value;
    return clamped(scaled, low, high, result);
  };
}

/// `name` is Relay's operator for floats, which has a `qnn` form.
Converter tabled(const char* name, float (*function)(float)) {
  return [=](const Layer& layer) {
    const Input x = layer.input(0);
    const std::string_view own = name;
    if (!x.isQuantized()) return call(name, {x.value});
    if (x.dtype == kInt16 && (own == "sigmoid" || own == "tanh")) return sigmoidOfInt16(layer, own == "tanh");
    return lookedUpReal(layer, strFormat("qnn.{}", name), function);
  };
}

Value convertGelu(const Layer& layer) {
  const bool approximates = layer.options.flag(0);
  if (!layer.input(0).isQuantized())
    return approximates ? onnx::geluByTanh(layer[0]) : onnx::geluByErf(layer[0]);
  constexpr auto kHalfRoot = static_cast<float>(std::numbers::sqrt2 / 2);
  constexpr auto kSlope = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  if (!approximates)
    return lookedUpReal(layer, "", [](float x) { return 0.5F * x * std::erfc(x * -kHalfRoot); });
  return lookedUpReal(
      layer, "", [](float x) { return 0.5F * x * (1 + std::tanh(kSlope * (x + 0.044715F * x * x * x))); });
}

Value convertElu(const Layer& layer) {
  const Input x = layer.input(0);
  if (!x.isQuantized()) return where(less(x.value, 0), exp(x.value) - 1, x.value);
  return lookedUpReal(layer, "", [](float real) { return real < 0 ? std::expm1(real) : real; });
}

Value convertAbs(const Layer& layer) {
  const Input x = layer.input(0);
  if (!x.isQuantized()) return abs(x.value);
  const Encoding result = layer.output();
  const auto formula = [&](const Scalar& q) {
    return encoded(scaledBy(abs(stepsOf(q, x)), x.scale() / result.scale()), result);
  };
  if (x.dtype == kInt16) return applied({x.value}, [&](const Index& at) { return formula(at[0]); });
  return lookedUp(layer, "qnn.abs",
                  [&](int64_t q) { return formula(Scalar::ofInteger(kInt32, q)).integer(); });
}

/// The kernel truncates, where every other one rounds.
Value convertSqrt(const Layer& layer) {
  const Input x = layer.input(0);
  if (!x.isQuantized()) return sqrt(x.value);
  const Encoding result = layer.output();
  return applied({dequantized(layer, x)}, [&](const Index& at) {
    return encoded(saturate(kInt32, sqrt(max(at[0], 0.0)) / result.scale()), result);
  });
}

Value convertRsqrt(const Layer& layer) {
  const Input x = layer.input(0);
  if (!x.isQuantized()) return call("rsqrt", {x.value});
  const Encoding result = layer.output();
  if (x.dtype == kInt16) {
    const auto most = static_cast<float>(INT16_MAX * result.scale());
    return lookedUpReal(layer, "", [&](float real) { return real <= 0 ? most : 1 / std::sqrt(real); });
  }
  const FixedPoint factor = FixedPoint::of(1.0 / (std::sqrt(x.scale()) * result.scale()));
  return lookedUp(layer, "qnn.rsqrt", [&](int64_t q) -> std::optional<int64_t> {
    constexpr int kFractionBits = 20;
    if (q <= x.zero()) return q < x.zero() ? std::nullopt : std::optional(result.highest());
    const FixedPoint root = fixed::reciprocalRoot(Scalar::ofInteger(kInt32, q - x.zero()));
    const Scalar fine =
        fixed::scaled(Scalar::ofInteger(kInt32, 1), {root.multiplier, root.shift + kFractionBits});
    return encoded(fixed::scaled(fine, {factor.multiplier, factor.shift - kFractionBits}), result).integer();
  });
}

Value convertLog(const Layer& layer) {
  if (!layer.input(0).isQuantized()) return log(layer[0]);
  const Encoding result = layer.output();
  const auto least =
      static_cast<float>(static_cast<double>(result.lowest() - result.zero()) * result.scale());
  return lookedUpReal(layer, "qnn.log", [&](float real) { return real <= 0 ? least : std::log(real); });
}

Value convertLeakyRelu(const Layer& layer) {
  const Input x = layer.input(0);
  const Attrs slope{{"alpha", AttrValue(layer.options.number<float>(0), kFloat32)}};
  if (!x.isQuantized()) return call("nn.leaky_relu", {x.value}, slope);
  const Encoding result = layer.output();
  if (x.dtype.bits == 8)
    return qnnCall(layer, "qnn.leaky_relu", {x}, result, slope.with("rounding", ops::kTfliteRounding));
  // That operator takes no int16, but its formula does.
  return applied({x.value}, [&](const Index& at) {
    return ops::tfliteElement({op("qnn.leaky_relu"), slope},
                              {at[0], Scalar::ofReal(kFloat32, x.scale()), x.zero(),
                               Scalar::ofReal(kFloat32, result.scale()), result.zero()});
  });
}

Value convertHardSwish(const Layer& layer) {
  const Input x = layer.input(0);
  return x.isQuantized() ? qnnCall(layer, "qnn.hardswish", {x}, layer.output(), tfliteRounding())
                         : call("hardswish", {x.value});
}

Value convertQuantize(const Layer& layer) {
  const Input x = layer.input(0);
  const Encoding result = layer.output();
  if (!x.dtype.isFloat()) return requantized(layer, x.value, {x.scale()}, x.zero(), result);
  const Value scales = scalesOf(layer, result);
  const Attrs attrs{{"out_dtype", result.dtype}};
  return call("qnn.quantize", {x.value, scales, zerosOf(layer, result)},
              scales.rank() > 0 ? attrs.with("axis", result.quantization.axis) : attrs);
}

/// Rounds to the steps that the range would have, after it is moved so that 0 is one of them.
Value convertFakeQuant(const Layer& layer) {
  enum : uint8_t { kMin, kMax, kBits };
  const auto low = layer.options.number<float>(kMin), high = layer.options.number<float>(kMax);
  const int64_t bits = layer.options.integer(kBits);
  if (bits < 2 || bits > 16 || !(low < high)) throw Refusal("its range or its number of bits is not valid");
  const auto steps = static_cast<float>((1 << bits) - 1);
  const float scale = (high - low) / steps, zero = std::round(std::clamp(-low / scale, 0.0F, steps));
  const float least = -zero * scale, most = (steps - zero) * scale;
  return call("round", {(clip(unquantized(layer.input(0)), least, most) - least) * (1 / scale)}) * scale +
         least;
}

}  // namespace

void addActivations(Converters& all) {
  all["ABS"] = convertAbs;
  all["BITCAST"] = [](const Layer& layer) {
    return call("reinterpret", {layer[0]}, {{"dtype", layer.output().dtype}});
  };
  all["CAST"] = [](const Layer& layer) { return converted(layer[0], layer.output().dtype); };
  all["CEIL"] = plain("ceil");
  all["COS"] = plain("cos");
  // Sparse weights are made dense when they are read.
  all["DENSIFY"] = [](const Layer& layer) { return layer[0]; };
  all["DEQUANTIZE"] = [](const Layer& layer) {
    return layer[0].dtype().isFloat() ? converted(layer[0], kFloat32) : dequantized(layer, layer.input(0));
  };
  all["ELU"] = convertElu;
  all["EXP"] = tabled("exp", [](float x) { return std::exp(x); });
  all["FAKE_QUANT"] = convertFakeQuant;
  all["FLOOR"] = plain("floor");
  all["GELU"] = convertGelu;
  all["HARD_SWISH"] = convertHardSwish;
  all["LEAKY_RELU"] = convertLeakyRelu;
  all["LOG"] = convertLog;
  all["LOGICAL_NOT"] = plain("logical_not");
  all["LOGISTIC"] = tabled("sigmoid", [](float x) { return 1 / (1 + std::exp(-x)); });
  all["NEG"] = plain("negative");
  all["QUANTIZE"] = convertQuantize;
  all["RELU"] = clamping(0, INFINITY);
  all["RELU6"] = clamping(0, 6);
  all["RELU_0_TO_1"] = clamping(0, 1);
  all["RELU_N1_TO_1"] = clamping(-1, 1);
  all["ROUND"] = [](const Layer& layer) { return roundedToEven(unquantized(layer.input(0))); };
  all["RSQRT"] = convertRsqrt;
  all["SIGN"] = plain("sign");
  all["SIN"] = plain("sin");
  all["SQRT"] = convertSqrt;
  all["SQUARE"] = [](const Layer& layer) { return unquantized(layer.input(0)) * layer[0]; };
  all["TANH"] = tabled("tanh", [](float x) { return std::tanh(x); });
}

}  // namespace baton::tflite
