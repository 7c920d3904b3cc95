// Each rule spells out, in plain operators, the very arithmetic of the quantized operator's own definition.
#include "core/ops/qnn/quantization.h"
#include "core/passes/evaluate.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

/// A scale or a zero point, shaped to broadcast against a tensor of this rank.
Expr spread(const Expr& value, int64_t axis, int rank) {
  if (elementCount(value->type().shape()) == 1) return makeReshape(value, {});
  return alongAxis(value, wrapAxis(axis, rank), rank);
}

Expr unlessZero(std::string_view name, const Expr& value, const Expr& offset) {
  return uniformValue(offset) == 0 ? value : makeCall(name, {value, offset});
}

Expr clipped(const Expr& value, DType range) {
  return makeCall("clip", {value},
                  {{"a_min", loop::lowest(range).real()}, {"a_max", loop::highest(range).real()}});
}

/// For an int32 value.
Expr saturated(const Expr& value, DType dtype) {
  return dtype == kInt32 ? value : makeCast(dtype.bits < 32 ? clipped(value, dtype) : value, dtype);
}

/// A tensor with its scale and zero point.
struct Quantized {
  Expr data, scale, zero;
  int64_t axis = 0;

  static Quantized of(const Call& call, size_t dataArg, size_t scaleArg, int64_t axis = 0) {
    return {call.arg(dataArg), call.arg(scaleArg), call.arg(scaleArg + 1), axis};
  }
  int rank() const { return data->type().rank(); }
  Expr centred(DType dtype = kInt32) const {
    return unlessZero("subtract", makeCast(data, dtype), makeCast(spread(zero, axis, rank()), dtype));
  }
};

/// `value * from.scale / scale + zero` in int32 and fixed point; null unless both scales are constants.
Expr rescaled(const Expr& value, const Quantized& from, const Expr& scale, const Expr& zero,
              bool tiesUpward = true) {
  const Tensor *numerators = constantValue(from.scale), *divisor = constantValue(scale);
  if (!numerators || !divisor || divisor->real(0) == 0) return {};
  Shape multipliers, shifts, halves;
  for (const double numerator : numerators->reals()) {
    const ops::FixedPoint ratio = ops::FixedPoint::of(numerator / divisor->real(0));
    if (numerators->size() == 1 && tiesUpward) {
      const Attrs factor{{"multiplier", ratio.multiplier.integer()}, {"shift", ratio.shift.integer()}};
      return unlessZero(
          "add", numerator == divisor->real(0) ? value : makeCall("fixed_point_multiply", {value}, factor),
          zero);
    }
    multipliers.push_back(ratio.multiplier.integer());
    shifts.push_back(std::clamp<int64_t>(31 - ratio.shift.integer(), 1, 63));
    halves.push_back(int64_t{1} << (shifts.back() - 1));
  }
  const auto table = [&](const Shape& values) {
    return spread(makeConstant(Tensor::ofIntegers(kInt64, {numerators->size()}, values)), from.axis,
                  from.rank());
  };
  const Expr product = makeCall("multiply", {makeCast(value, kInt64), table(multipliers)});
  Expr biased = makeCall("add", {product, table(halves)});
  if (!tiesUpward)
    biased = makeCall("add", {biased, makeCall("right_shift", {product, makeScalar(kInt64, 63)})});
  return unlessZero("add", makeCast(makeCall("right_shift", {biased, table(shifts)}), kInt32), zero);
}

Expr requantized(const Quantized& from, const Call& call, size_t scaleArg, bool tiesUpward = true) {
  return rescaled(from.centred(), from, call.arg(scaleArg), call.arg(scaleArg + 1), tiesUpward);
}

Expr legalizeQuantize(const Call& call) {
  const int64_t axis = call.read().integer("axis");
  const int rank = call.type().rank();
  const DType dtype = call.type().dtype();
  const Expr steps = makeCall("round", {makeCall("divide", {call.arg(0), spread(call.arg(1), axis, rank)})});
  const Expr shifted = unlessZero("add", steps, makeCast(spread(call.arg(2), axis, rank), kFloat32));
  return makeCast(clipped(dtype == kInt32 ? makeCast(shifted, kInt64) : shifted, dtype), dtype);
}

Expr legalizeDequantize(const Call& call) {
  constexpr double kLargestHalf = 65504;
  const Quantized from = Quantized::of(call, 0, 1, call.read().integer("axis"));
  const Expr real =
      makeCall("multiply", {makeCast(from.centred(), kFloat32), spread(from.scale, from.axis, from.rank())});
  if (call.type().dtype() == kFloat32) return real;
  return makeCast(makeCall("clip", {real}, {{"a_min", -kLargestHalf}, {"a_max", kLargestHalf}}), kFloat16);
}

Expr legalizeRequantize(const Call& call) {
  if (call.read().text("compute_dtype").starts_with("float")) return {};
  const Expr value = requantized(Quantized::of(call, 0, 1, call.read().integer("axis")), call, 3,
                                 call.read().text("rounding") != "TONEAREST");
  return value ? saturated(value, call.type().dtype()) : Expr();
}

Quantized operandOf(const Call& call, size_t side) {
  const bool hasAxis = call.arg(side)->type().rank() > 1;
  return Quantized::of(call, side, 2 + 2 * side,
                       hasAxis ? call.read().integer(side ? "rhs_axis" : "lhs_axis") : 0);
}

Expr legalizeSum(const Call& call) {
  const Quantized right = operandOf(call, 1);
  const Expr a = requantized(operandOf(call, 0), call, 6);
  const Expr b = rescaled(right.centred(), right, call.arg(6), makeScalar(kInt32, 0));
  return a && b ? saturated(makeCall(call.op->name.substr(4), {a, b}), call.type().dtype()) : Expr();
}

Expr legalizeMultiply(const Call& call) {
  const Quantized left = operandOf(call, 0), right = operandOf(call, 1);
  Quantized varying = left.scale->type().rank() == 0 ? right : left;
  if (left.scale->type().rank() > 0 && right.scale->type().rank() > 0) return {};
  varying.scale = combine("multiply", left.scale, right.scale);
  const Expr value =
      rescaled(makeCall("multiply", {left.centred(), right.centred()}), varying, call.arg(6), call.arg(7));
  return value ? saturated(value, call.type().dtype()) : Expr();
}

/// Zero points come off before the product, so the padding is 0 as well.
Expr legalizeProduct(const Call& call) {
  const DType result = call.type().dtype(), sum = result == kInt64 ? kInt64 : kInt32;
  const auto fitsInt16 = [&](size_t side) {
    const std::optional<double> zero = uniformValue(call.arg(2 + side));
    return call.arg(side)->type().dtype().bits == 8 && zero && std::abs(*zero) <= 256;
  };
  const DType operands = fitsInt16(0) && fitsInt16(1) ? kInt16 : sum;
  const size_t axis = call.op->findAttr("kernel_layout") ? call.read().text("kernel_layout").find('O') : 0;
  const std::optional<int64_t> zeros = elementCount(call.arg(3)->type().shape());
  if (zeros != 1 && call.arg(1)->type().shape()[axis] != zeros) return {};
  const Quantized data{call.arg(0), {}, call.arg(2)},
      weight{call.arg(1), {}, call.arg(3), static_cast<int64_t>(axis)};
  const Expr product = makeCall(call.op->name.substr(1), {data.centred(operands), weight.centred(operands)},
                                call.attrs.with("out_dtype", sum));
  return result == sum ? product : makeCast(product, result);
}

/// An operator on 8-bit values is a table of 256 results.
Expr legalizeByTable(const Call& call) {
  const DType dtype = call.type().dtype();
  const int64_t least = loop::lowest(dtype).integer();
  Shape inputs = identityPermutation(256);
  for (int64_t& input : inputs) input += least;
  const Expr table = withData(call, makeConstant(Tensor::ofIntegers(dtype, {256}, inputs)));
  if (!std::all_of(table->children().begin(), table->children().end(), isConstantValue)) return {};
  const Expr index =
      unlessZero("subtract", makeCast(call.arg(0), kInt32), makeScalar(kInt32, static_cast<double>(least)));
  return makeCall("take", {evaluate(table), index}, {{"axis", 0}});
}

Expr legalizeAveragePool(const Call& call) {
  const Expr wide = requantized(Quantized::of(call, 0, 1), call, 3);
  return wide ? saturated(makeCall("nn.avg_pool2d", {wide}, call.attrs), call.type().dtype()) : Expr();
}

Expr legalizeConcatenate(const Call& call) {
  if (!call.arg(0)->is<Tuple>() || !call.arg(1)->is<Tuple>() || !call.arg(2)->is<Tuple>()) return {};
  Exprs pieces;
  for (const Expr& piece : call.arg(0)->children()) {
    const size_t i = pieces.size();
    const Expr value = requantized({piece, call.arg(1)->children()[i], call.arg(2)->children()[i]}, call, 3);
    if (!value) return {};
    pieces.push_back(saturated(value, piece->type().dtype()));
  }
  return makeCall("concatenate", {makeTuple(std::move(pieces))}, call.attrs);
}

}  // namespace

Pass legalizeQnn() {
  return rewritePass(
      {"Legalize", 1, {}, "Rewrites `qnn.` operators as plain integer arithmetic, bit for bit."},
      {
          onCalls({"qnn.quantize"}, legalizeQuantize),
          onCalls({"qnn.dequantize"}, legalizeDequantize),
          onCalls({"qnn.requantize"}, legalizeRequantize),
          onCalls({"qnn.add", "qnn.subtract"}, legalizeSum),
          onCalls({"qnn.mul"}, legalizeMultiply),
          onCalls({"qnn.conv2d", "qnn.conv2d_transpose", "qnn.dense", "qnn.batch_matmul"}, legalizeProduct),
          onCalls({"qnn.abs", "qnn.erf", "qnn.exp", "qnn.hardswish", "qnn.leaky_relu", "qnn.log", "qnn.rsqrt",
                   "qnn.sigmoid", "qnn.sqrt", "qnn.tanh"},
                  legalizeByTable),
          onCalls({"qnn.avg_pool2d"}, legalizeAveragePool),
          onCalls({"qnn.concatenate"}, legalizeConcatenate),
      });
}

}  // namespace baton::passes
