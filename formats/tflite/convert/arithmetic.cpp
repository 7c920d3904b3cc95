// Functions of two or more tensors that broadcast.
#include <cmath>
#include <numbers>

#include "core/analysis/calls.h"
#include "formats/tflite/convert/quantized.h"

namespace baton::tflite {
namespace {

constexpr int kActivation = 0;

/// The exponent of a scale that is a power of two, or nearly.
std::optional<int> exponentOf(double scale) {
  const double exponent = std::log2(scale), whole = std::round(exponent);
  return std::abs(exponent - whole) < 1e-3 ? std::optional(static_cast<int>(whole)) : std::nullopt;
}

/// Where all three scales of an int16 sum are powers of two, the kernel shifts each operand to the result's.
void shiftToResult(const Layer& layer, std::vector<Input>& operands) {
  constexpr int kAllowsShifts = 1;
  const Encoding result = layer.output();
  const std::optional<int> exponent = exponentOf(result.scale());
  if (result.dtype != kInt16 || !layer.options || !layer.options.flag(kAllowsShifts, true) || !exponent ||
      !exponentOf(operands[0].scale()) || !exponentOf(operands[1].scale()))
    return;
  for (Input& operand : operands) {
    const int shift = *exponentOf(operand.scale()) - *exponent;
    const std::vector<double> scale{std::ldexp(result.scale(), shift)};
    operand = {result,
               shift == 0 ? operand.value
                          : requantized(layer, operand.value, scale, 0, result, {{"rounding", "TONEAREST"}})};
  }
}

Converter withActivation(const char* name, const char* qnnName) {
  return [=](const Layer& layer) {
    std::vector<Input> operands{layer.input(0), layer.input(1)};
    const bool isQuantized = operands[0].isQuantized();
    if (isQuantized && std::string_view(name) != "multiply") shiftToResult(layer, operands);
    const Value result = isQuantized ? qnnCall(layer, qnnName, operands, layer.output(), tfliteRounding())
                                     : call(name, {layer[0], layer[1]});
    return activated(result, activationIn(layer, kActivation), layer.output());
  };
}

Value quantizedQuotient(const Input& a, const Input& b, const Encoding& result) {
  const FixedPoint factor = FixedPoint::of(a.scale() / (b.scale() * result.scale()));
  return applied({a.value, b.value}, [&](const Index& at) {
    const Scalar divisor = stepsOf(at[1], b), steps = stepsOf(at[0], a),
                 dividend = select(divisor < 0, -steps, steps);
    const FixedPoint inverse = fixed::reciprocal(abs(divisor), 31);
    // The dividend is first shifted as far to the left as it can go.
    const Scalar spare =
        select(dividend == 0, 31, fixed::leadingZeros(select(dividend < 0, -2 * dividend - 1, 2 * dividend)));
    const Scalar quotient = fixed::product(dividend << spare, inverse.multiplier);
    const Scalar shift = clamp(spare - inverse.shift - factor.shift, 0, 62);
    return encoded(
        cast(kInt32, fixed::shiftedRight(cast(kInt64, fixed::product(quotient, factor.multiplier)), shift)),
        result);
  });
}

Value convertDiv(const Layer& layer) {
  const Input a = layer.input(0), b = layer.input(1);
  const Value quotient = a.isQuantized() ? quantizedQuotient(a, b, layer.output()) : a.value / b.value;
  return activated(quotient, activationIn(layer, kActivation), layer.output());
}

Value convertSquaredDifference(const Layer& layer) {
  const Input a = layer.input(0), b = layer.input(1);
  if (!a.isQuantized()) {
    const Value difference = a.value - b.value;
    return difference * difference;
  }
  // An int16 leaves no room for extra bits, since its square must fit an int32.
  const int extraBits = a.dtype.bits == 8 ? 7 : 0;
  const Encoding result = layer.output();
  const double common = 2.0 * std::max(a.scale(), b.scale());
  return applied({a.value, b.value}, [&](const Index& at) {
    const Scalar difference = scaledBy(stepsOf(at[0], a) << extraBits, a.scale() / common) -
                              scaledBy(stepsOf(at[1], b) << extraBits, b.scale() / common);
    return encoded(
        scaledBy(difference * difference, common * common / std::ldexp(result.scale(), 2 * extraBits)),
        result);
  });
}

Value convertPrelu(const Layer& layer) {
  const Input x = layer.input(0), slope = layer.input(1);
  if (x.isQuantized()) {
    const Encoding result = layer.output();
    return applied({x.value, slope.value}, [&](const Index& at) {
      const Scalar steps = stepsOf(at[0], x);
      const Scalar sloped =
          scaledBy(steps * stepsOf(at[1], slope), x.scale() * slope.scale() / result.scale());
      return encoded(select(steps < 0, sloped, scaledBy(steps, x.scale() / result.scale())), result);
    });
  }
  const bool isPerChannel =
      x.value.rank() > 0 && slope.value.rank() > 0 && slope.value.rank() <= x.value.rank() &&
      same(slope.value.size(), slope.value.dim(-1)) && same(slope.value.size(), x.value.dim(-1));
  if (!isPerChannel) return where(less(x.value, 0), x.value * slope.value, x.value);
  return call("nn.prelu", {x.value, reshape(slope.value, {slope.value.size()})},
              {{"axis", x.value.rank() - 1}});
}

/// Quantised operands are compared in common steps: 1/256 for 8 bits, and for int16 a part of the larger
/// scale.
Converter comparison(const char* name) {
  return [name](const Layer& layer) {
    const Input a = layer.input(0), b = layer.input(1);
    if (!a.isQuantized()) return call(name, {a.value, b.value});
    const int extraBits = a.dtype == kInt16 ? 14 : 8;
    const double common = a.dtype == kInt16 ? 2.0 * std::max(a.scale(), b.scale()) : 1;
    const auto comparable = [&](const Input& x) {
      return applied({x.value}, [&](const Index& at) {
        return scaledBy(stepsOf(at[0], x) << extraBits, x.scale() / common);
      });
    };
    return call(name, {comparable(a), comparable(b)});
  };
}

Value convertAtan2(const Layer& layer) {
  const Value y = unquantized(layer.input(0)), x = layer[1];
  const Value turn = where(less(y, 0), layer.scalar(y.dtype(), -std::numbers::pi), std::numbers::pi);
  const Value angle = call("atan", {where(equal(y, 0), y, y / abs(x))});
  return where(less(x, 0), turn - angle, angle);
}

Value convertSelect(const Layer& layer) {
  // A vector of conditions picks whole rows.
  const bool picksRows = layer.operation().name == "SELECT" && layer[0].rank() == 1 && layer[1].rank() > 1;
  return where(picksRows ? expandDims(layer[0], 1, layer[1].rank() - 1) : layer[0], layer[1], layer[2]);
}

Value convertAddN(const Layer& layer) {
  Value total = unquantized(layer.input(0));
  for (size_t i = 1; i < layer.inputCount(); ++i) total = total + layer[i];
  return total;
}

/// These take the stored integers of quantised tensors as they are.
Converter plain(const char* name) {
  return [name](const Layer& layer) { return call(name, {layer[0], layer[1]}); };
}

}  // namespace

void addArithmetic(Converters& all) {
  all["ADD"] = withActivation("add", "qnn.add");
  all["ADD_N"] = convertAddN;
  all["ATAN2"] = convertAtan2;
  all["BITWISE_XOR"] = plain("bitwise_xor");
  all["DIV"] = convertDiv;
  all["EQUAL"] = comparison("equal");
  all["FLOOR_DIV"] = plain("floor_divide");
  all["FLOOR_MOD"] = plain("floor_mod");
  all["GREATER"] = comparison("greater");
  all["GREATER_EQUAL"] = comparison("greater_equal");
  all["LESS"] = comparison("less");
  all["LESS_EQUAL"] = comparison("less_equal");
  all["LOGICAL_AND"] = plain("logical_and");
  all["LOGICAL_OR"] = plain("logical_or");
  all["MAXIMUM"] = plain("maximum");
  all["MINIMUM"] = plain("minimum");
  all["MUL"] = withActivation("multiply", "qnn.mul");
  all["NOT_EQUAL"] = comparison("not_equal");
  all["POW"] = plain("power");
  all["PRELU"] = convertPrelu;
  all["RIGHT_SHIFT"] = [](const Layer& layer) {
    return arithmetic("right_shift", layer[0], clip(layer[1], 0, layer[0].dtype().bits - 1));
  };
  all["SELECT"] = all["SELECT_V2"] = convertSelect;
  all["SQUARED_DIFFERENCE"] = convertSquaredDifference;
  all["SUB"] = withActivation("subtract", "qnn.subtract");
}

}  // namespace baton::tflite
