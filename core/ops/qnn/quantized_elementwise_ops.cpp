// Arithmetic, functions, pooling and joining of quantised integers.
#include <cmath>

#include "core/ops/attributes.h"
#include "core/ops/nn/pooling.h"
#include "core/ops/nn/rows.h"
#include "core/ops/qnn/tflite_rounding.h"
#include "core/ops/tensor/unary.h"

namespace baton::ops {
namespace {

/// One of the two tensors of a binary operator.
struct Side {
  int arg;
  int scaleArg;
  std::string_view attr;

  /// TVM ignores the attribute for a vector.
  std::string_view axisAttr(int rank) const { return rank > 1 ? attr : ""; }
  Scalar channel(const Lowering& k, const Index& at) const {
    const int rank = k.arg(arg).rank();
    return channelOf(k, axisAttr(rank), entriesFrom(at, at.size() - rank));
  }
};
constexpr Side kLeft{0, 2, "lhs_axis"}, kRight{1, 4, "rhs_axis"};
constexpr int kBinaryOutputScale = 6;

void relateBinary(OpContext& ctx) {
  beyondTvm([&] { ctx.requireInteger(0); });
  ctx.requireSameDtype(1, 0);
  if (roundsAsTflite(ctx)) requireDtypeAmong(ctx, 0, {kInt8, kUInt8, kInt16});
  for (const Side& side : {kLeft, kRight}) {
    if (roundsAsTflite(ctx)) expectPerTensor(ctx, side.scaleArg);
    expectPerAxis(ctx, side.scaleArg, side.arg, side.axisAttr(ctx.tensor(side.arg).rank()));
  }
  expectPerTensor(ctx, kBinaryOutputScale);
  ctx.result({ctx.broadcast(ctx.tensor(0).shape, ctx.tensor(1).shape), ctx.tensor(0).dtype});
}

void lowerSum(Lowering& k, Opcode combiner) {
  const Quantization out = Quantization::of(k, kBinaryOutputScale);
  const Requantizer left(k, Quantization::of(k, kLeft.scaleArg), out);
  const Requantizer right(k, Quantization::of(k, kRight.scaleArg), out);
  k.define([&](const Index& at) {
    const Scalar a = left(k.arg(0).broadcastAt(at), kLeft.channel(k, at));
    const Scalar b = right(k.arg(1).broadcastAt(at), kRight.channel(k, at));
    return saturate(k.output().dtype, binary(combiner, a, b - out.zero(0)));
  });
}

void lowerProduct(Lowering& k) {
  const Quantization left = Quantization::of(k, kLeft.scaleArg), right = Quantization::of(k, kRight.scaleArg);
  const Side& varying = left.scale.size().is(1) ? kRight : kLeft;
  const Index probe = loop::indexVars(k.output().rank());
  if (!right.scale.size().is(1) && !same(kRight.channel(k, probe), varying.channel(k, probe))) {
    k.fail(Fault::InvalidAttribute, onAttr("rhs_axis"),
           "the scales of both operands must run along the same axis");
  }
  const ChannelTable scales(k, max(left.scale.size(), right.scale.size()), [&](const Scalar& channel) {
    return perChannel(left.scale, channel) * perChannel(right.scale, channel);
  });
  const Requantizer requantize(k, Quantization::symmetric(scales.buffer()),
                               Quantization::of(k, kBinaryOutputScale));
  k.define([&](const Index& at) {
    const Scalar product = left.centred(k.arg(0).broadcastAt(at), kLeft.channel(k, at)) *
                           right.centred(k.arg(1).broadcastAt(at), kRight.channel(k, at));
    return saturate(k.output().dtype, requantize(product, varying.channel(k, at)));
  });
}

/// The same operator with the attribute `rounding`. `lowerAsTflite` computes it where that is `TFLITE`.
OpDef withTfliteRounding(OpDef op, void (*lowerAsTflite)(Lowering&)) {
  op.attrs.push_back(tfliteRoundingSpec());
  op.lower = [lowerAsTflite, lower = std::move(op.lower)](Lowering& k) {
    roundsAsTflite(k) ? lowerAsTflite(k) : lower(k);
  };
  return op;
}

void lowerTfliteElements(Lowering& k) {
  k.require(k.arg(k.argCount() - 2)(0) != 0.0, Fault::InvalidArgument, onCall(), "the output's scale is 0");
  k.define([&](const Index& at) {
    Index elements;
    for (int i = 0; i < k.argCount(); ++i) elements.push_back(k.arg(i).broadcastAt(at));
    return tfliteElement(k, elements);
  });
}

OpDef binaryOperator(std::string_view name, std::string_view doc, std::function<void(Lowering&)> lower) {
  OpDef op{
      .name = name,
      .doc = doc,
      .args = {{"lhs", "Tensor of integers."},
               {"rhs", "Tensor of the same dtype, which broadcasts with `lhs`."},
               {"lhs_scale", "float32 scale of `lhs`: a scalar, or one for each position on `lhs_axis`."},
               {"lhs_zero_point", "int32 zero point of `lhs`, likewise."},
               {"rhs_scale", "float32 scale of `rhs`: a scalar, or one for each position on `rhs_axis`."},
               {"rhs_zero_point", "int32 zero point of `rhs`, likewise."},
               {"output_scale", "float32 scale of the result."},
               {"output_zero_point", "int32 zero point of the result."}},
      .attrsClass = "relay.attrs.BroadcastAttrs",
      .attrs = {{"lhs_axis", AttrKind::Int, -1, "Axis of `lhs` that a vector of scales runs along."},
                {"rhs_axis", AttrKind::Int, -1, "Axis of `rhs` that a vector of scales runs along."}},
      .fusion = Fusion::Broadcast,
      .relate = relateBinary,
      .lower = std::move(lower)};
  return withTfliteRounding(std::move(op), lowerTfliteElements);
}

/// Checks the arguments of `requantizingArgs`, for 8-bit data.
void checkUnary(OpContext& ctx) {
  requireDtypeAmong(ctx, 0, {kInt8, kUInt8});
  expectPerTensor(ctx, 1);
  expectPerTensor(ctx, 3);
}

void relateUnary(OpContext& ctx) {
  checkUnary(ctx);
  ctx.result(ctx.tensor(0));
}

void lowerByTable(Lowering& k) {
  const UnaryFn function = unaryFunction(k.op().name.substr(std::string_view("qnn.").size()));
  const DType dtype = k.output().dtype;
  const Scalar least = cast(kInt64, loop::lowest(dtype));
  const ChannelTable table(k, 256, [&](const Scalar& entry) {
    return Quantization::of(k, 3).quantize(dtype, function(Quantization::of(k, 1).dequantize(entry + least)));
  });
  k.define([&](const Index& at) { return table(cast(kInt64, k.arg(0).at(at)) - least); });
}

OpDef unaryOperator(std::string_view name, std::string_view result) {
  return {.name = name,
          .doc = lasting("Dequantises each element, takes its {}, and quantises that.", result),
          .args = requantizingArgs("", "Tensor of int8 or uint8."),
          .fusion = Fusion::Elementwise,
          .relate = relateUnary,
          .lower = lowerByTable};
}

void lowerLeakyRelu(Lowering& k) {
  const Quantization from = Quantization::of(k, 1), to = Quantization::of(k, 3);
  const Requantizer requantize(k, from, to);
  k.define([&](const Index& at) {
    const Scalar q = k.arg(0).at(at);
    return saturate(k.output().dtype, leakyRelu(k.real("alpha"), from.centred(q), requantize(q), to.zero(0)));
  });
}

void relateSoftmax(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  ctx.axis("axis", data.rank());
  if (!roundsAsTflite(ctx)) {
    requireDtypeAmong(ctx, 0, {kInt8});
    ctx.require(ctx.real("beta") == 1 && ctx.dtype("out_dtype").isVoid(), Fault::InvalidAttribute, onCall(),
                "`beta` and `out_dtype` need `rounding=\"TFLITE\"`");
  }
  checkUnary(ctx);
  ctx.result({data.shape, outDtypeAmong(ctx, {kInt8, kUInt8, kInt16}, data.dtype)});
}

void lowerTfliteSoftmax(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Rows rows{data.shape(), {k.axis("axis", data.rank())}};
  const TfliteSoftmax softmax(k.arg(1)(0), k.real("beta"));
  const ChannelTable powers(k, 256, [&](const Scalar& gap) { return softmax.power(cast(kInt32, -gap)); });
  const auto value = [&](const Index& at) { return cast(kInt32, data.at(at)); };
  const Buffer maximum = rows.fold(k, Opcode::Max, value, "max");
  const auto power = [&](const Index& at) { return powers(rows.read(maximum, at) - value(at)); };
  const Buffer total =
      rows.fold(k, Opcode::Add, [&](const Index& at) { return TfliteSoftmax::term(power(at)); }, "sum");
  const int bits = k.output().dtype.bits;
  const Buffer step(Tensor::realScalar(kFloat32, std::ldexp(1, -bits)));
  const Requantizer requantize(k, Quantization::symmetric(step), Quantization::of(k, 3));
  k.define([&](const Index& at) {
    const FixedPoint inverse = TfliteSoftmax::inverse(rows.read(total, at));
    return saturate(k.output().dtype, requantize(TfliteSoftmax::share(power(at), inverse, bits)));
  });
}

void lowerSoftmax(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Rows rows{data.shape(), {k.axis("axis", data.rank())}};
  const Scalar scale = k.arg(1)(0);
  k.require(scale > 0.0 && scale <= 1.0, Fault::InvalidArgument, onArg(1),
            "`scale` must be above 0 and at most 1");
  const IntegerSoftmax softmax(scale);
  const auto value = [&](const Index& at) { return cast(kInt32, data.at(at)); };
  const Buffer maximum = rows.fold(k, Opcode::Max, value, "max");
  const auto shifted = [&](const Index& at) { return value(at) - rows.read(maximum, at); };
  const Buffer most =
      rows.fold(k, Opcode::Max, [&](const Index& at) { return softmax.halvings(shifted(at)); }, "halvings");
  const Buffer powers = k.compute(
      data.shape(), [&](const Index& at) { return softmax.power(shifted(at), rows.read(most, at)); });
  const Buffer total = rows.fold(k, Opcode::Add, [&](const Index& at) { return powers.at(at); }, "sum");
  const Buffer step(Tensor::realScalar(kFloat32, IntegerSoftmax::kStep));
  const Requantizer requantize(k, Quantization::symmetric(step), Quantization::of(k, 3));
  k.define([&](const Index& at) {
    return saturate(kInt8, requantize(IntegerSoftmax::share(powers.at(at), rows.read(total, at))));
  });
}

void relateAveragePool(OpContext& ctx) {
  checkUnary(ctx);
  ctx.result({Pooling::check(ctx).out, ctx.tensor(0).dtype});
}

void lowerAveragePool(Lowering& k) {
  const Requantizer requantize(k, Quantization::of(k, 1), Quantization::of(k, 3));
  const bool rounds = roundsAsTflite(k);
  const Buffer wide = k.compute(
      k.arg(0).shape(), [&](const Index& at) { return requantize(k.arg(0).at(at)) * (rounds ? 2 : 1); });
  const Buffer pooled = k.call("nn.avg_pool2d", {wide}, k.attrs().without("rounding"));
  k.define([&](const Index& at) {
    return saturate(k.output().dtype, rounds ? roundedAverage(pooled.at(at)) : pooled.at(at));
  });
}

void expectScalarFields(OpContext& ctx, int arg, DType dtype, size_t count) {
  const std::vector<TensorInfo> fields = ctx.tensors(arg);
  const std::string_view name = ctx.op().args[arg].name;
  ctx.require(fields.size() == count, Fault::InvalidArgument, onArg(arg).with(0),
              "`{}` has {}, but `data` has {}", name, counted(static_cast<int64_t>(fields.size()), "field"),
              count);
  for (size_t i = 0; i < count; ++i) {
    ctx.require(fields[i].rank() == 0 && fields[i].dtype == dtype, Fault::TypeMismatch,
                onArg(arg, static_cast<int>(i)), "field {} of `{}` is {}, but must be {}", i, name, fields[i],
                dtype);
  }
}

void relateConcatenate(OpContext& ctx) {
  const size_t count = ctx.tensors(0).size();
  expectScalarFields(ctx, 1, kFloat32, count);
  expectScalarFields(ctx, 2, kInt32, count);
  expectPerTensor(ctx, 3);
  op("concatenate").relate(ctx);
}

void lowerConcatenate(Lowering& k) {
  const std::vector<Buffer> scales = k.args(1), zeros = k.args(2);
  std::vector<Buffer> pieces;
  for (const Buffer& piece : k.args(0)) {
    const Requantizer requantize(k, {scales[pieces.size()], zeros[pieces.size()]}, Quantization::of(k, 3));
    pieces.push_back(k.compute(
        piece.shape(), [&](const Index& at) { return saturate(piece.dtype(), requantize(piece.at(at))); }));
  }
  k.yield(k.call("concatenate", {Lowered::tuple(pieces)}, k.attrs()));
}

void addUnaryOperators(OperatorSet& operators) {
  operators.add(unaryOperator("qnn.abs", "absolute value"));
  operators.add(unaryOperator("qnn.exp", "exponential"));
  operators.add(unaryOperator("qnn.log", "natural logarithm"));
  operators.add(unaryOperator("qnn.sqrt", "square root"));
  operators.add(unaryOperator("qnn.rsqrt", "reciprocal square root"));
  operators.add(unaryOperator("qnn.erf", "error function"));
  operators.add(unaryOperator("qnn.tanh", "hyperbolic tangent"));
  operators.add(unaryOperator("qnn.sigmoid", "logistic function"));
  operators.add(withTfliteRounding(unaryOperator("qnn.hardswish", "hard swish, `x * clip(x + 3, 0, 6) / 6`"),
                                   lowerTfliteElements));
}

}  // namespace

void add_quantized_elementwise_ops(OperatorSet& operators) {
  operators.add(binaryOperator("qnn.add",
                               "Rounds two quantised tensors to the result's scale, and adds them.",
                               [](Lowering& k) { lowerSum(k, Opcode::Add); }));
  operators.add(binaryOperator("qnn.subtract",
                               "Rounds two quantised tensors to the result's scale, and subtracts them.",
                               [](Lowering& k) { lowerSum(k, Opcode::Sub); }));
  operators.add(binaryOperator("qnn.mul", "Multiplies two quantised tensors, and requantises the product.",
                               lowerProduct));
  addUnaryOperators(operators);
  OpDef leaky{
      .name = "qnn.leaky_relu",
      .doc = "Requantises each element, and scales those that stand for negative numbers by a fixed slope.",
      .args = requantizingArgs("input_", "Tensor of int8 or uint8."),
      .attrsClass = "relay.attrs.LeakyReluAttrs",
      .attrs = {{"alpha", AttrKind::Float, 0.25, "Slope below zero."}},
      .fusion = Fusion::Elementwise,
      .relate = relateUnary,
      .lower = lowerLeakyRelu,
  };
  operators.add(withTfliteRounding(std::move(leaky), lowerTfliteElements));
  OpDef softmax{
      .name = "qnn.softmax",
      .doc = "Approximates `nn.softmax` in integer arithmetic. The input's scale must be at most 1.",
      .args = requantizingArgs("", "Tensor of int8, or with `TFLITE` rounding of uint8."),
      .attrsClass = "relay.attrs.SoftmaxAttrs",
      .attrs = {{"axis", AttrKind::Int, -1, "Axis along which the values are normalised."},
                {"beta", AttrKind::Float, 1.0, "With `TFLITE` rounding, a factor for the values."},
                {"out_dtype", AttrKind::DType, "",
                 "With `TFLITE` rounding, int8, uint8 or int16; that of `data` if empty."}},
      .fusion = Fusion::Reduction,
      .relate = relateSoftmax,
      .lower = lowerSoftmax,
  };
  operators.add(withTfliteRounding(std::move(softmax), lowerTfliteSoftmax));
  OpDef average{
      .name = "qnn.avg_pool2d",
      .doc = "Requantises each element, then averages each window, truncating toward zero.",
      .args = requantizingArgs("input_", "Tensor of int8 or uint8, in `layout`."),
      .attrsClass = "relay.attrs.AvgPool2DAttrs",
      .attrs = poolingSpecs(2, /*average=*/true),
      .fusion = Fusion::Contraction,
      .relate = relateAveragePool,
      .lower = lowerAveragePool,
  };
  operators.add(withTfliteRounding(std::move(average), lowerAveragePool));
  operators.add({
      .name = "qnn.concatenate",
      .doc = "Requantises several tensors to one scale and zero point, and joins them along an axis.",
      .args = {{"data", "Tuple of integer tensors."},
               {"input_scales", "Tuple of float32 scales, one for each tensor."},
               {"input_zero_points", "Tuple of int32 zero points, one for each tensor."},
               {"output_scale", "float32 scale of the result."},
               {"output_zero_point", "int32 zero point of the result."}},
      .attrsClass = "relay.attrs.ConcatenateAttrs",
      .attrs = {{"axis", AttrKind::Int, 0, "Axis to join along."}},
      .fusion = Fusion::Injective,
      .relate = relateConcatenate,
      .lower = lowerConcatenate,
  });
}

}  // namespace baton::ops
