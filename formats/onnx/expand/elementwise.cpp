// Operators that work on each element alone.
#include <numbers>

#include "core/analysis/casts.h"
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

/// The operators that are one of Relay's under another name.
const std::map<std::string, std::string_view, std::less<>>& renamed() {
  static const std::map<std::string, std::string_view, std::less<>> kNames = {
      {"Abs", "abs"},
      {"Acos", "acos"},
      {"Acosh", "acosh"},
      {"Add", "add"},
      {"And", "logical_and"},
      {"Asin", "asin"},
      {"Asinh", "asinh"},
      {"Atan", "atan"},
      {"Atanh", "atanh"},
      {"BitwiseAnd", "bitwise_and"},
      {"BitwiseNot", "bitwise_not"},
      {"BitwiseOr", "bitwise_or"},
      {"BitwiseXor", "bitwise_xor"},
      {"Ceil", "ceil"},
      {"Cos", "cos"},
      {"Cosh", "cosh"},
      {"Div", "divide"},
      {"Equal", "equal"},
      {"Erf", "erf"},
      {"Exp", "exp"},
      {"Floor", "floor"},
      {"Greater", "greater"},
      {"GreaterOrEqual", "greater_equal"},
      {"IsNaN", "isnan"},
      {"Less", "less"},
      {"LessOrEqual", "less_equal"},
      {"Log", "log"},
      {"Mul", "multiply"},
      {"Neg", "negative"},
      {"Not", "logical_not"},
      {"Or", "logical_or"},
      {"Sign", "sign"},
      {"Sin", "sin"},
      {"Sinh", "sinh"},
      {"Sqrt", "sqrt"},
      {"Tan", "tan"},
      {"Where", "where"},
      {"Xor", "logical_xor"}};
  return kNames;
}

/// Before opset 7, an attribute may say at which axis of the first operand the second one starts.
Value secondOperand(Layer& layer) {
  if (layer.opset >= 7 || !layer.flag("broadcast") || !layer.find("axis") || layer[1].size().is(1))
    return layer[1];
  const int trailing = layer[0].rank() - layer[0].axis(layer.integer("axis")) - layer[1].rank();
  if (trailing < 0) throw Refusal("the second operand has too many axes to start at `axis`");
  return expandDims(layer[1], layer[1].rank(), trailing);
}

Value convertRenamed(Layer& layer) {
  const std::string_view name = renamed().at(layer.op());
  Values args;
  while (args.size() < op(name).args.size())
    args.push_back(args.size() == 1 ? secondOperand(layer) : layer[args.size()]);
  return call(name, args);
}

/// `x - log(sum(exp(x)))` is one operator in Relay, which also keeps probabilities that are close to 1.
Value convertSub(Layer& layer) {
  const auto argumentOf = [](Value x, std::string_view name) {
    return x && x.isCallOf(name) ? x.data().args[0] : Value();
  };
  const Value total = argumentOf(layer[1], "log"), exponent = argumentOf(argumentOf(total, "sum"), "exp");
  if (!exponent || &exponent.data() != &layer[0].data() || !total.data().attrs.isSet("keepdims"))
    return layer[0] - secondOperand(layer);
  const Integers axes = total.data().attrs.find("axis")->integers();
  return axes.size() == 1 ? call("nn.log_softmax", {layer[0]}, {{"axis", axes[0]}}) : layer[0] - layer[1];
}

Value folded(Layer& layer, std::string_view name) {
  Value total = layer[0];
  for (const Value next : layer.inputs(1)) total = call(name, {total, next});
  return total;
}

/// Dividing by `log(exp(x))` cancels the rounding error of `exp(x)` near 1.
Value expm1(Value x) {
  const Value u = exp(x), rough = u - 1;
  return where(equal(u, 1), x, where(less(abs(x), 1), rough * (x / log(u)), rough));
}

Value softplus(Value x) { return maximum(x, 0) + log1p(exp(-abs(x))); }

Value gelu(Layer& layer) {
  return layer.choice("approximate", {"none", "tanh"}) == "none" ? geluByErf(layer[0]) : geluByTanh(layer[0]);
}

Value swish(Layer& layer) { return layer[0] * sigmoid(layer[0] * layer.real("alpha", 1)); }

Value convertCelu(Layer& layer) {
  const Value x = layer[0];
  const double alpha = layer.real("alpha", 1);
  return maximum(x, 0) + minimum((exp(x / alpha) - 1) * alpha, 0);
}

Value convertPRelu(Layer& layer) {
  const Value x = layer[0];
  // Before opset 7, a vector holds a slope for each channel.
  const bool isPerChannel = layer.opset < 7 && layer[1].rank() == 1 && x.rank() > 2;
  const Value slope = expandDims(layer[1], 1, isPerChannel ? x.rank() - 2 : 0);
  return where(less(x, 0), x * slope, x);
}

Value convertShrink(Layer& layer) {
  const Value x = layer[0].dtype().isFloat() ? layer[0] : converted(layer[0], kFloat64);
  const double limit = layer.real("lambd", 0.5), bias = layer.real("bias", 0);
  return converted(where(less(x, -limit), x + bias, where(less(limit, x), x - bias, 0)), layer[0].dtype());
}

/// A bound of `Clip`, which is an attribute before opset 11 and then an input. Null if there is none.
Value boundOf(Layer& layer, const char* attribute, size_t input) {
  if (layer.has(input)) return layer.scalarIn(input);
  return layer.find(attribute) ? Operand(layer.real(attribute, 0)).like(layer[0]) : Value();
}

Value convertClip(Layer& layer) {
  const Value x = layer[0], low = boundOf(layer, "min", 1), high = boundOf(layer, "max", 2);
  if (x.dtype().isFloat() && (!low || low.constant()) && (!high || high.constant())) {
    const double least = low ? low.constant()->real(0) : -kInfinity;
    const double greatest = high ? high.constant()->real(0) : kInfinity;
    if (least <= greatest) return clip(x, least, greatest);
  }
  const Value raised = low ? maximum(x, low) : x;
  return high ? minimum(raised, high) : raised;
}

/// Whether converting to `dtype` keeps every element.
bool fitsIn(Value x, DType dtype) {
  const Tensor* known = x.constant();
  return isLosslessCast(x.dtype(), dtype) ||
         (known && known->converted(dtype).converted(x.dtype()).sameContents(*known));
}

Value convertPow(Layer& layer) {
  const Value base = layer[0], exponent = secondOperand(layer);
  const DType widest = base.dtype().isFloat() || exponent.dtype().isFloat() ? kFloat64 : kInt64;
  const bool isSameKind = widest.isFloat() == base.dtype().isFloat();
  const DType dtype = isSameKind && fitsIn(exponent, base.dtype()) ? base.dtype() : widest;
  return converted(power(converted(base, dtype), converted(exponent, dtype)), base.dtype());
}

Value convertMod(Layer& layer) {
  const Value a = layer[0], b = layer[1];
  if (layer.flag("fmod")) return call("mod", {a, b});
  if (!a.dtype().isFloat()) return call("floor_mod", {a, b});
  // Relay's `floor_mod` of floats is not exact.
  const Value rest = call("mod", {a, b}), zero = where(less(b, 0), Operand(-0.0).like(a), 0);
  return where(equal(rest, 0), zero, where(equal(less(rest, 0), less(b, 0)), rest, rest + b));
}

Value convertBitShift(Layer& layer) {
  const Value x = layer[0], count = layer[1];
  const int width = x.dtype().bits;
  const Value fits = both(lessEqual(0, count), less(count, width));
  if (layer.choice("direction", {"LEFT", "RIGHT"}) == "LEFT")
    return where(fits, call("left_shift", {x, count}), 0);
  if (x.dtype().isSigned()) return call("right_shift", {x, where(fits, count, width - 1)});
  return where(fits, call("right_shift", {x, count}), 0);
}

Value convertIsInf(Layer& layer) {
  const bool negative = layer.flag("detect_negative", true), positive = layer.flag("detect_positive", true);
  if (negative != positive) return equal(layer[0], positive ? kInfinity : -kInfinity);
  return positive ? call("isinf", {layer[0]}) : zeros(layer.builder, layer[0].shape(), kBool);
}

/// As in ONNX Runtime, nodes of 16-bit floats between a float32 input and a cast back to float32 do not
/// round. Two casts in a row still do.
Value convertCast(Layer& layer) {
  const Value x = layer[0], unrounded = x.data().beforeRounding;
  const DType dtype = layer.dtype("to", kVoid);
  if (unrounded && unrounded.dtype() == dtype && !unrounded.isInput()) return unrounded;
  const Value result = converted(x, dtype);
  if (x.isInput() && x.dtype() == kFloat32 && dtype.isFloat() && dtype.bits == 16)
    result.data().beforeRounding = x;
  return result;
}

}  // namespace

Value log1p(Value x) {
  // The quotient cancels the rounding error of `x + 1`.
  const Value u = x + 1;
  return where(equal(u, 1), x, where(less(abs(x), 1), log(u) * (x / (u - 1)), log(u)));
}

Value geluByErf(Value x) { return x * 0.5 * (call("erf", {x / std::numbers::sqrt2}) + 1); }

Value geluByTanh(Value x) {
  return x * 0.5 *
         (tanh((x + power(x, 3) * 0.044715) * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi)) + 1);
}

Value activate(std::string_view name, Value x, FunctionRef<double(const char*, double)> parameter) {
  if (name == "Relu") return call("nn.relu", {x});
  if (name == "Sigmoid") return sigmoid(x);
  if (name == "Tanh") return tanh(x);
  if (name == "Softsign") return x / (abs(x) + 1);
  if (name == "Softplus") return softplus(x);
  if (name == "LeakyRelu") return call("nn.leaky_relu", {x}, {{"alpha", parameter("alpha", 0.01)}});
  if (name == "ThresholdedRelu") return where(less(parameter("alpha", 1), x), x, 0);
  if (name == "Elu") return where(less(x, 0), (exp(x) - 1) * parameter("alpha", 1), x);
  if (name == "HardSigmoid") return clip(x * parameter("alpha", 0.2) + parameter("beta", 0.5), 0, 1);
  if (name == "HardSwish") return call("hardswish", {x});
  if (name == "Selu")
    return where(less(0, x), x, (exp(x) - 1) * parameter("alpha", 1.6732632)) * parameter("gamma", 1.050701);
  if (name == "Affine") return x * parameter("alpha", 1) + parameter("beta", 0);
  if (name == "ScaledTanh") return tanh(x * parameter("beta", 1)) * parameter("alpha", 1);
  throw Unsupported("the activation `{}` is not supported", name);
}

Value activate(std::string_view name, Value x, const Layer& layer) {
  return activate(name, x,
                  [&](const char* attribute, double otherwise) { return layer.real(attribute, otherwise); });
}

void addElementwise(Converters& all) {
  for (const auto& entry : renamed()) all[entry.first] = {.function = convertRenamed, .takesHalves = true};
  for (const char* name : {"Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Selu", "Sigmoid",
                           "Softplus", "Softsign", "Tanh", "ThresholdedRelu"}) {
    all[name] = [](Layer& layer) { return activate(layer.op(), layer[0], layer); };
  }
  all["BitCast"] = [](Layer& layer) {
    return call("reinterpret", {layer[0]}, {{"dtype", layer.dtype("to", kVoid)}});
  };
  all["BitShift"] = convertBitShift;
  all["Cast"] = convertCast;
  all["CastLike"] = [](Layer& layer) { return converted(layer[0], layer[1].dtype()); };
  all["Celu"] = convertCelu;
  all["Clip"] = convertClip;
  all["Expm1"] = [](Layer& layer) { return expm1(layer[0]); };
  all["GeGLU"] = [](Layer& layer) { return gelu(layer) * layer[1]; };
  all["Gelu"] = gelu;
  all["Identity"] = [](Layer& layer) { return layer[0]; };
  all["IsInf"] = convertIsInf;
  all["Log1p"] = [](Layer& layer) { return log1p(layer[0]); };
  all["Max"] = [](Layer& layer) { return folded(layer, "maximum"); };
  all["Mean"] = [](Layer& layer) { return folded(layer, "add") / layer.inputCount(); };
  all["Min"] = [](Layer& layer) { return folded(layer, "minimum"); };
  all["Mish"] = [](Layer& layer) { return layer[0] * tanh(softplus(layer[0])); };
  all["Mod"] = convertMod;
  all["Pow"] = convertPow;
  all["PRelu"] = convertPRelu;
  all["Reciprocal"] = [](Layer& layer) { return 1 / layer[0]; };
  all["Round"] = [](Layer& layer) { return roundedToEven(layer[0]); };
  all["Shrink"] = convertShrink;
  all["Sub"] = convertSub;
  all["Sum"] = [](Layer& layer) { return folded(layer, "add"); };
  all["SwiGLU"] = [](Layer& layer) { return swish(layer) * layer[1]; };
  all["Swish"] = swish;
  keepHalves(all, {"BitCast", "Cast", "CastLike", "Clip", "Identity", "IsInf", "Max", "Min", "Sub"});
}

}  // namespace baton::onnx
