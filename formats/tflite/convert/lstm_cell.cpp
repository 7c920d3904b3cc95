#include "formats/tflite/convert/lstm_cell.h"

#include <cmath>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/evaluate.h"
#include "core/passes/rewrite/arithmetic.h"

namespace baton::tflite {
namespace {

enum Option : uint8_t { kActivation, kCellClip, kProjectionClip };

/// An integer gate is an int16 with this many integer bits before its activation, and with none after it.
constexpr int kGateIntegerBits = 3;

/// A limit of 0 stands for none.
Value clippedTo(Value x, double limit) { return limit > 0 ? clip(x, -limit, limit) : x; }

/// `a * b / c`. This kernel alone works out its multipliers in float32.
double ratioOf(double a, double b, double c) { return roundTo(kFloat32, roundTo(kFloat32, a * b) / c); }

Value saturatedSum(Value a, Value b) {
  return applied({a, b},
                 [](const Index& at) { return saturate(kInt16, cast(kInt32, at[0]) + cast(kInt32, at[1])); });
}

Value shiftedProduct(Value a, Value b, int shift) {
  return applied({a, b}, [&](const Index& at) {
    return cast(kInt16, fixed::shiftedRight(cast(kInt32, at[0]) * cast(kInt32, at[1]), shift));
  });
}

/// A formula's results for every int16, from the lowest up.
Tensor tabulated(FunctionRef<Scalar(const Index&)> formula) {
  const Integers all = axisRange(INT16_MIN, INT16_MAX + 1);
  const Expr calls =
      makeElementwise({{makeConstant(Tensor::ofIntegers(kInt16, {std::ssize(all)}, all)), kInt16}}, formula);
  return *constantValue(
      rewrite(calls, [](const Expr&, const Expr& node) { return node->is<Call>() ? evaluate(node) : node; }));
}

}  // namespace

LstmCell::LstmCell(const Layer& layer, LstmInputs inputs, bool isAsymmetric)
    : layer_(layer), inputs_(inputs), isAsymmetric_(isAsymmetric), isInteger_(layer.input(0).isQuantized()) {
  constexpr size_t kIntermediates = 5;
  if (isInteger_ &&
      (layer.input(0).dtype != kInt8 || layer.operation().intermediates.size() != kIntermediates))
    throw Refusal("of the integer LSTMs, only the one with int8 data and int16 gates is supported");
}

std::optional<Input> LstmCell::peephole(int gate) const {
  const size_t input = inputs_.weights + 8 + std::min<int>(gate, kCell);
  return gate != kCell && layer_.has(input) ? std::optional(layer_.input(input)) : std::nullopt;
}

std::optional<Input> LstmCell::norm(int gate) const {
  return inputs_.norms && layer_.has(*inputs_.norms + gate)
             ? std::optional(layer_.input(*inputs_.norms + gate))
             : std::nullopt;
}

Values LstmCell::project(const Input& data) const {
  Values parts(4);
  for (int gate = layer_.has(dataWeight(kInput)) ? kInput : kForget; gate <= kOutput; ++gate) {
    // Under layer normalisation, the bias follows that.
    const Value offset = norm(gate) ? Value() : layer_.optional(bias(gate));
    parts[gate] = isInteger_ ? integerProduct(data, dataWeight(gate), offset, gateScale(gate))
                             : withBias(floatProduct(data.value, dataWeight(gate)), offset);
  }
  return parts;
}

Values LstmCell::step(const Values& projected, const Values& state) const {
  return isInteger_ ? integerStep(projected, state) : floatStep(projected, state);
}

Value LstmCell::floatProduct(Value x, size_t weight) const {
  return Product::dense(layer_[weight]).hybrid(layer_, x, layer_.input(weight), 1, isAsymmetric_);
}

Value LstmCell::floatGate(int gate, Value projected, Value output, Value cell) const {
  Value x = projected + floatProduct(output, stateWeight(gate));
  if (const std::optional<Input> weight = peephole(gate))
    x = x + cell * (weight->isQuantized() ? dequantized(layer_, hybridWeight(*weight)) : weight->value);
  if (const std::optional<Input> coefficients = norm(gate))
    x = call("nn.layer_norm", {x, coefficients->value, layer_[bias(gate)]}, {{"epsilon", 1e-8}});
  return gate == kCell ? activated(x, activationIn(layer_, kActivation), {kFloat32}) : call("sigmoid", {x});
}

Values LstmCell::floatStep(const Values& projected, const Values& state) const {
  const auto gate = [&](int which, Value cell) { return floatGate(which, projected[which], state[0], cell); };
  const Value forget = gate(kForget, state[1]),
              input = projected[kInput] ? gate(kInput, state[1]) : 1 - forget;
  const Value cell =
      clippedTo(forget * state[1] + input * gate(kCell, state[1]), layer_.options.number<float>(kCellClip));
  const Value hidden = gate(kOutput, cell) * activated(cell, activationIn(layer_, kActivation), {kFloat32});
  if (!layer_.has(projection())) return {hidden, cell};
  const Value output = withBias(floatProduct(hidden, projection()), layer_.optional(projection() + 1));
  return {clippedTo(output, layer_.options.number<float>(kProjectionClip)), cell};
}

double LstmCell::gateScale(int gate) const {
  return norm(gate) ? layer_.intermediate(gate).scale() : std::ldexp(1.0, kGateIntegerBits - 15);
}

/// In int32, so that only the sum of a gate's parts saturates.
Value LstmCell::integerProduct(const Input& x, size_t weight, Value offset, double scale) const {
  const Input weights = layer_.input(weight);
  const Value sums = withBias(Product::dense(weights.value).sums(layer_, x, weights, kInt32), offset);
  return requantized(layer_, sums, {ratioOf(weights.scale(), x.scale(), scale) * scale}, 0,
                     Encoding::of(kInt32, scale, 0));
}

/// The kernels have a polynomial for these, which would take some two hundred calls to write out.
Value LstmCell::squashed(Value x, bool isTanh, int integerBits) const {
  Value& table = tables_[{isTanh, integerBits}];
  const auto formula = [&](const Index& at) {
    return (isTanh ? fixed::tanh : fixed::logistic)(at[0], integerBits);
  };
  if (!table) table = layer_.table(tabulated(formula), isTanh ? "tanh" : "logistic");
  return take(table, converted(x, kInt32) - INT16_MIN, 0);
}

Value LstmCell::integerNorm(int gate, Value x) const {
  // The mean has 10 more bits than the elements, and so the variance has 20.
  constexpr int kBits = 10;
  const Input coefficients = *norm(gate);
  const int64_t count = std::max<int64_t>(fixedExtent(x.dim(-1)), 1);
  const Value wide = converted(x, kInt64), mean = reduced("sum", wide, {1}) * (1 << kBits) / count;
  const Value variance =
      (reduced("sum", wide * wide, {1}) * ((1 << 2 * kBits) / count) - mean * mean) / (1 << 2 * kBits);
  const Scalar leastVariance = max(saturate(kInt32, std::trunc(10000 * coefficients.scale())), 1);
  const FixedPoint factor = FixedPoint::of(coefficients.scale());
  return applied({x, mean, variance, coefficients.value, layer_[bias(gate)]}, [&](const Index& at) {
    const Scalar spread = cast(kInt32, at[2]), centred = (cast(kInt32, at[0]) << kBits) - cast(kInt32, at[1]);
    const Scalar unit =
        fixed::scaled(centred, fixed::reciprocalRoot(select(spread < 1, leastVariance, spread)));
    const Scalar weighed = fixed::shiftedRight(unit * cast(kInt32, at[3]) + at[4], kBits);
    return saturate(kInt16,
                    fixed::scaled(weighed, {factor.multiplier, factor.shift + 15 - kGateIntegerBits}));
  });
}

Value LstmCell::integerGate(int gate, Value projected, Value output, Value cell) const {
  const Value recurrent =
      integerProduct({layer_.input(inputs_.state), output}, stateWeight(gate), {}, gateScale(gate));
  Value x = saturatedSum(clip(projected, INT16_MIN, INT16_MAX), recurrent);
  if (const std::optional<Input> weight = peephole(gate)) {
    const double ratio = ratioOf(layer_.input(inputs_.state + 1).scale(), weight->scale(), gateScale(gate));
    x = saturatedSum(x, applied({cell, weight->value}, [&](const Index& at) {
                       return scaledBy(cast(kInt32, at[0]) * cast(kInt32, at[1]), ratio);
                     }));
  }
  return squashed(norm(gate) ? integerNorm(gate, x) : x, gate == kCell, kGateIntegerBits);
}

Values LstmCell::integerStep(const Values& projected, const Values& state) const {
  const double cellScale = layer_.input(inputs_.state + 1).scale(),
               cellBits = std::round(std::log2(cellScale)) + 15;
  if (!(cellBits >= 0 && cellBits <= 6))
    throw Refusal("the scale of its cell state must be from 2^-15 to 2^-9");
  const int cellIntegerBits = static_cast<int>(cellBits);
  const auto limit = [&](int option, double scale) {
    return std::trunc(layer_.options.number<float>(option) / static_cast<float>(scale));
  };
  const auto gate = [&](int which, Value cell) {
    return integerGate(which, projected[which], state[0], cell);
  };
  const Value forget = gate(kForget, state[1]),
              input = projected[kInput] ? gate(kInput, state[1]) : INT16_MAX - forget;
  const Value kept = shiftedProduct(forget, state[1], 15),
              added = shiftedProduct(input, gate(kCell, state[1]), 15 + cellIntegerBits);
  const Value cell =
      clippedTo(saturatedSum(kept, added), std::min<float>(limit(kCellClip, cellScale), INT16_MAX));

  const Encoding stated = layer_.intermediate(4),
                 hiddenType = Encoding::of(kInt8, stated.scale(), stated.zero());
  const Value product =
      converted(gate(kOutput, cell), kInt32) * converted(squashed(cell, true, cellIntegerBits), kInt32);
  const Value hidden = requantized(
      layer_, product, {ratioOf(0x1p-15, 0x1p-15, stated.scale()) * stated.scale()}, 0, hiddenType);
  if (!layer_.has(projection())) return {hidden, cell};
  const Encoding result = layer_.input(inputs_.state);
  const Value steps =
      integerProduct({hiddenType, hidden}, projection(), layer_.optional(projection() + 1), result.scale());
  const Value output = applied({steps}, [&](const Index& at) { return encoded(at[0], result); });
  return {clippedTo(output, std::min<float>(limit(kProjectionClip, layer_.output().scale()), INT8_MAX)),
          cell};
}

}  // namespace baton::tflite
