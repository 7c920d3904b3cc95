// Each rule spells out, in plain operators, the very arithmetic of the quantized operator's own definition.
#include <cmath>

#include "core/ops/qnn/tflite_rounding.h"
#include "core/passes/evaluate.h"
#include "core/passes/rewrite/arithmetic.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/legalize_blocks.h"
#include "core/passes/transforms/rules.h"
#include "core/types/infer.h"

namespace baton::passes {
namespace {

/// A scale or a zero point, shaped to broadcast against a tensor of this rank.
Expr spread(const Expr& value, int64_t axis, int rank) {
  if (elementCount(value->type().shape()) == 1) return makeReshape(value, {});
  return alongAxis(value, wrapAxis(axis, rank), rank);
}

/// `add` for `qnn.add`.
std::string_view plainName(const Call& call) { return call.op->name.substr(call.op->name.find('.') + 1); }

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
  /// These broadcast against the data.
  Expr scales() const { return spread(scale, axis, data->type().rank()); }
  Expr zeros() const { return spread(zero, axis, data->type().rank()); }
  Expr centred(DType dtype = kInt32) const {
    return unlessZero("subtract", makeCast(data, dtype), makeCast(zeros(), dtype));
  }
};

Scalar ratioOf(const Scalar& from, const Scalar& to) { return cast(kFloat64, from) / cast(kFloat64, to); }

/// `makeElementwise` for typed tensors. Scalar constants go into the formula, so what follows from them
/// folds.
Expr applied(const Exprs& operands, FunctionRef<Scalar(const Index&)> formula) {
  std::vector<Elements> tensors;
  for (const Expr& operand : operands) tensors.push_back({operand, typed(operand)->type().dtype()});
  return makeElementwise(tensors, [&](Index elements) {
    for (size_t i = 1; i < operands.size(); ++i) {
      const Tensor* value = constantValue(operands[i]);
      if (value && value->rank() == 0) elements[i] = Buffer(*value)(0);
    }
    return formula(elements);
  });
}

using Ties = ops::FixedRounding;

/// An int32 value times `from / to`, in fixed point. The factors are worked out now if the scales are
/// constants.
Expr rescaled(const Expr& value, const Expr& from, const Expr& to, Ties ties = Ties::Upward) {
  const bool tiesUpward = ties == Ties::Upward;
  const Tensor *numerators = constantValue(from), *divisor = constantValue(to);
  if (!numerators || !divisor) {
    return makeElementwise({{value, kInt32}, {from, kFloat32}, {to, kFloat32}}, [&](const Index& x) {
      return ops::FixedPoint::of(ratioOf(x[1], x[2])).times(x[0], tiesUpward);
    });
  }
  Shape multipliers, shifts, halves;
  for (const double numerator : numerators->reals()) {
    const ops::FixedPoint ratio = ops::FixedPoint::of(numerator / divisor->real(0));
    if (numerators->size() == 1 && tiesUpward) {
      const Attrs factor{{"multiplier", ratio.multiplier.integer()}, {"shift", ratio.shift.integer()}};
      return numerator == divisor->real(0) ? value : makeCall("fixed_point_multiply", {value}, factor);
    }
    multipliers.push_back(ratio.multiplier.integer());
    shifts.push_back(std::clamp<int64_t>(31 - ratio.shift.integer(), 1, 63));
    halves.push_back(int64_t{1} << (shifts.back() - 1));
  }
  const auto table = [&](const Shape& values) {
    return makeConstant(Tensor::ofIntegers(kInt64, numerators->shape(), values));
  };
  const Expr product = makeCall("multiply", {makeCast(value, kInt64), table(multipliers)});
  Expr biased = makeCall("add", {product, table(halves)});
  if (!tiesUpward)
    biased = makeCall("add", {biased, makeCall("right_shift", {product, makeScalar(kInt64, 63)})});
  return makeCast(makeCall("right_shift", {biased, table(shifts)}), kInt32);
}

/// In int32, for the scale at `scaleArg` and the zero point after it.
Expr requantized(const Quantized& from, const Call& call, size_t scaleArg, Ties ties = Ties::Upward) {
  return unlessZero("add", rescaled(from.centred(), from.scales(), call.arg(scaleArg), ties),
                    call.arg(scaleArg + 1));
}

Expr legalizeQuantize(const Call& call) {
  const Quantized to = Quantized::of(call, 0, 1, call.read().integer("axis"));
  const DType dtype = call.type().dtype();
  const Opcode rounder = call.read().text("rounding") == "TOEVEN" ? Opcode::RoundEven : Opcode::Round;
  const Expr steps = makeElementwise({{to.data, kFloat32}, {to.scales(), kFloat32}},
                                     [&](const Index& x) { return unary(rounder, x[0] / x[1]); });
  const Expr shifted = unlessZero("add", steps, makeCast(to.zeros(), kFloat32));
  return makeCast(clipped(dtype == kInt32 ? makeCast(shifted, kInt64) : shifted, dtype), dtype);
}

Expr legalizeDequantize(const Call& call) {
  constexpr double kLargestHalf = 65504;
  const Quantized from = Quantized::of(call, 0, 1, call.read().integer("axis"));
  const Expr real = makeCall("multiply", {makeCast(from.centred(), kFloat32), from.scales()});
  if (call.type().dtype() == kFloat32) return real;
  return makeCast(makeCall("clip", {real}, {{"a_min", -kLargestHalf}, {"a_max", kLargestHalf}}), kFloat16);
}

Expr legalizeRequantize(const Call& call) {
  const Quantized from = Quantized::of(call, 0, 1, call.read().integer("axis"));
  const std::string& rounding = call.read().text("rounding");
  const DType dtype = call.type().dtype(), real = ops::requantizingFloat(call.read());
  const Ties ties = ops::fixedRounding(call.read());
  if (real.isVoid() && ties != Ties::Tflite) return saturated(requantized(from, call, 3, ties), dtype);
  return applied({from.data, from.scales(), from.zeros(), call.arg(3), call.arg(4)}, [&](const Index& x) {
    const Scalar ratio = ratioOf(x[1], x[3]);
    return ops::saturate(
        dtype, real.isVoid()
                   ? ops::fixed::scaled(ops::centredSum(x[0], x[2]), ops::FixedPoint::of(ratio)) + x[4]
                   : ops::requantizedInFloats(x[0], x[2], cast(real, ratio), x[4], rounding));
  });
}

Expr legalizeTfliteElements(const Call& call) {
  return applied(argsOf(call), [&](const Index& x) { return ops::tfliteElement(call.read(), x); });
}

Quantized operandOf(const Call& call, size_t side) {
  const bool hasAxis = call.arg(side)->type().rank() > 1;
  return Quantized::of(call, side, 2 + 2 * side,
                       hasAxis ? call.read().integer(side ? "rhs_axis" : "lhs_axis") : 0);
}

Expr legalizeSum(const Call& call) {
  if (ops::roundsAsTflite(call.read())) return legalizeTfliteElements(call);
  const Quantized right = operandOf(call, 1);
  const Expr a = requantized(operandOf(call, 0), call, 6);
  const Expr b = rescaled(right.centred(), right.scales(), call.arg(6));
  return saturated(makeCall(plainName(call), {a, b}), call.type().dtype());
}

Expr legalizeMultiply(const Call& call) {
  if (ops::roundsAsTflite(call.read())) return legalizeTfliteElements(call);
  const Quantized left = operandOf(call, 0), right = operandOf(call, 1);
  const Expr value = rescaled(makeCall("multiply", {left.centred(), right.centred()}),
                              combine("multiply", left.scales(), right.scales()), call.arg(6));
  return saturated(unlessZero("add", value, call.arg(7)), call.type().dtype());
}

/// The weight's zero point for each channel of a product's result, shaped to broadcast against that. Null if
/// the channels lie in blocks, or their number is open.
Expr weightZerosAlongResult(const Call& product) {
  const std::optional<int> axis = resultChannelAxis(product);
  const int64_t given = elementCount(product.arg(3)->type().shape()).value_or(0);
  const int64_t channels = axis ? product.type().shape()[*axis] : 0;
  if (given == 0 || channels < given) return {};
  // The channels of a group may share a zero point.
  const Expr zeros = makeCall("repeat", {product.arg(3)}, {{"repeats", channels / given}, {"axis", 0}});
  return alongAxis(typed(zeros), *axis, product.type().rank());
}

/// Zero points come off before the product, so the padding is 0 as well.
Expr legalizeProduct(const Call& call) {
  const DType result = call.type().dtype(), sum = result == kInt64 ? kInt64 : kInt32;
  const auto fitsInt16 = [&](size_t side) {
    const std::optional<double> zero = uniformValue(call.arg(2 + side));
    return call.arg(side)->type().dtype().bits == 8 && zero && std::abs(*zero) <= 256;
  };
  const DType operands = fitsInt16(0) && fitsInt16(1) ? kInt16 : sum;
  const Expr data = Quantized{call.arg(0), {}, call.arg(2)}.centred(operands);
  const auto productWith = [&](const Expr& weight) {
    return makeCall(call.op->name.substr(1), {data, weight}, call.attrs.with("out_dtype", sum));
  };
  const std::optional<int> axis = weightOutputAxis(call);
  const std::optional<int64_t> zeros = elementCount(call.arg(3)->type().shape());
  Expr product;
  if (zeros == 1 || (axis && call.arg(1)->type().shape()[*axis] == zeros)) {
    product = productWith(Quantized{call.arg(1), {}, call.arg(3), axis.value_or(0)}.centred(operands));
  } else if (const Expr resultZeros = weightZerosAlongResult(call)) {
    // No axis of the weight matches its zero points, so they come off the result, once for each term.
    const Expr weight = makeCast(call.arg(1), operands);
    const Expr dataSums = productWith(makeCall("ones_like", {weight}));
    product = makeCall("subtract",
                       {productWith(weight), makeCall("multiply", {dataSums, makeCast(resultZeros, sum)})});
  }
  return !product || result == sum ? product : makeCast(product, result);
}

/// An operator on 8-bit values is a table of 256 results; null unless its scales and zero points are
/// constants.
Expr byTable(const Call& call) {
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

Expr legalizeFunction(const Call& call) {
  if (Expr lookup = byTable(call)) return lookup;
  if (ops::roundsAsTflite(call.read())) return legalizeTfliteElements(call);
  const Expr real = makeCall("qnn.dequantize", {call.arg(0), call.arg(1), call.arg(2)});
  return makeCall("qnn.quantize", {makeCall(plainName(call), {real}), call.arg(3), call.arg(4)},
                  {{"out_dtype", call.type().dtype()}});
}

Expr legalizeLeakyRelu(const Call& call) {
  if (Expr lookup = byTable(call)) return lookup;
  if (ops::roundsAsTflite(call.read())) return legalizeTfliteElements(call);
  const Quantized from = Quantized::of(call, 0, 1);
  const Expr value = makeElementwise(
      {{from.centred(), kInt32}, {requantized(from, call, 3), kInt32}, {call.arg(4), kInt32}},
      [&](const Index& x) { return ops::leakyRelu(call.read().real("alpha"), x[0], x[1], x[2]); });
  return saturated(value, call.type().dtype());
}

Expr overRows(const Call& softmax, std::string_view reduction, const Expr& value) {
  return makeCall(reduction, {value}, {{"axis", Shape{softmax.read().integer("axis")}}, {"keepdims", true}});
}

/// A softmax's results in steps of `2^-bits`, from its elements less their row's maximum.
Expr tfliteShares(const Call& call, const Expr& shifted, int bits) {
  using ops::TfliteSoftmax;
  const Expr powers = applied({shifted, call.arg(1)}, [&](const Index& x) {
    return TfliteSoftmax(x[1], call.read().real("beta")).power(x[0]);
  });
  const Expr terms = applied({powers}, [](const Index& x) { return TfliteSoftmax::term(x[0]); });
  return applied({powers, overRows(call, "sum", terms)}, [&](const Index& x) {
    return TfliteSoftmax::share(x[0], TfliteSoftmax::inverse(x[1]), bits);
  });
}

Expr tvmShares(const Call& call, const Expr& differences) {
  using ops::IntegerSoftmax;
  const Elements scale{call.arg(1), kFloat32}, shifted{differences, kInt32};
  const Expr halvings =
      makeElementwise({scale, shifted}, [](const Index& x) { return IntegerSoftmax(x[0]).halvings(x[1]); });
  const Expr powers = makeElementwise({scale, shifted, {overRows(call, "max", halvings), kInt32}},
                                      [](const Index& x) { return IntegerSoftmax(x[0]).power(x[1], x[2]); });
  return makeElementwise({{powers, kInt32}, {overRows(call, "sum", powers), kInt32}},
                         [](const Index& x) { return IntegerSoftmax::share(x[0], x[1]); });
}

Expr legalizeSoftmax(const Call& call) {
  const DType dtype = call.type().dtype();
  const Expr data = makeCast(call.arg(0), kInt32),
             shifted = makeCall("subtract", {data, overRows(call, "max", data)});
  const bool asTflite = ops::roundsAsTflite(call.read());
  const Expr shares = asTflite ? tfliteShares(call, shifted, dtype.bits) : tvmShares(call, shifted);
  const double step = asTflite ? std::ldexp(1, -dtype.bits) : ops::IntegerSoftmax::kStep;
  return saturated(unlessZero("add", rescaled(shares, makeScalar(kFloat32, step), call.arg(3)), call.arg(4)),
                   dtype);
}

Expr legalizeAveragePool(const Call& call) {
  const Expr wide = requantized(Quantized::of(call, 0, 1), call, 3);
  const auto pooled = [&](const Expr& data) {
    return makeCall("nn.avg_pool2d", {data}, call.attrs.without("rounding"));
  };
  if (!ops::roundsAsTflite(call.read())) return saturated(pooled(wide), call.type().dtype());
  return applied({pooled(makeCall("add", {wide, wide}))}, [&](const Index& x) {
    return ops::saturate(call.type().dtype(), ops::roundedAverage(x[0]));
  });
}

Expr legalizeConcatenate(const Call& call) {
  Exprs pieces;
  for (size_t i = 0; i < call.arg(0)->type().parts().size(); ++i) {
    const auto field = [&](size_t arg) {
      const Expr projection = makeProjection(call.arg(arg), static_cast<int64_t>(i), call.range());
      const Expr written = pickedField(projection);
      return written ? written : typed(projection);
    };
    pieces.push_back(saturated(requantized({field(0), field(1), field(2)}, call, 3), call.type().dtype()));
  }
  return makeCall("concatenate", {makeTuple(std::move(pieces))}, call.attrs);
}

/// For operators whose last arguments are the result's scale and zero point. A scale of 0 is left for the
/// operator to report.
RewriteRule rescaling(std::vector<std::string> operators, Expr (*legalize)(const Call&)) {
  return onCalls(std::move(operators), [legalize](const Call& call) {
    return uniformValue(call.arg(call.args().size() - 2)) == 0 ? Expr() : legalize(call);
  });
}

}  // namespace

Pass legalizeQnn() {
  return rewritePass(
      {"Legalize", 1, {}, "Rewrites `qnn.` operators as plain integer arithmetic, bit for bit."},
      {
          onCalls({"qnn.quantize"}, legalizeQuantize),
          onCalls({"qnn.dequantize"}, legalizeDequantize),
          onCalls({"qnn.unpack"}, legalizeUnpack),
          onCalls({"qnn.block_quantize"}, legalizeBlockQuantize),
          onCalls({"qnn.block_dequantize"}, legalizeBlockDequantize),
          onCalls({"qnn.conv2d", "qnn.conv2d_transpose", "qnn.dense", "qnn.contrib_dense_pack",
                   "qnn.batch_matmul"},
                  legalizeProduct),
          rescaling({"qnn.requantize"}, legalizeRequantize),
          rescaling({"qnn.add", "qnn.subtract"}, legalizeSum),
          rescaling({"qnn.mul"}, legalizeMultiply),
          rescaling({"qnn.abs", "qnn.erf", "qnn.exp", "qnn.hardswish", "qnn.log", "qnn.rsqrt", "qnn.sigmoid",
                     "qnn.sqrt", "qnn.tanh"},
                    legalizeFunction),
          rescaling({"qnn.leaky_relu"}, legalizeLeakyRelu),
          rescaling({"qnn.softmax"}, legalizeSoftmax),
          rescaling({"qnn.avg_pool2d"}, legalizeAveragePool),
          rescaling({"qnn.concatenate"}, legalizeConcatenate),
      });
}

}  // namespace baton::passes
