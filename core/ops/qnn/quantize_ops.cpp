// Converting to, from and between quantised types, and fixed-point multiplication.
#include "core/ops/attributes.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/qnn/tflite_rounding.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

void relateQuantize(OpContext& ctx) {
  requireDtypeAmong(ctx, 0, {kFloat32});
  expectPerAxis(ctx, 1, 0, "axis");
  ctx.result({ctx.tensor(0).shape, outDtypeAmong(ctx, {kInt8, kUInt8, kInt16, kUInt16, kInt32})});
}

void lowerQuantize(Lowering& k) {
  const Opcode rounder = k.text("rounding") == "TOEVEN" ? Opcode::RoundEven : Opcode::Round;
  k.define([&](const Index& at) {
    return Quantization::of(k, 1).quantize(k.output().dtype, k.arg(0).at(at), channelOf(k, "axis", at),
                                           rounder);
  });
}

void relateDequantize(OpContext& ctx) {
  requireDtypeAmong(ctx, 0, {kInt8, kUInt8, kInt16, kUInt16, kInt32});
  // Here alone, TVM takes a vector of one element for a scalar.
  if (ctx.tensor(1).size().is(1) && ctx.tensor(2).size().is(1)) {
    expectScalarOrVector(ctx, 1, kFloat32, 1, 0);
    expectScalarOrVector(ctx, 2, kInt32, 1, 0);
  } else {
    expectPerAxis(ctx, 1, 0, "axis");
  }
  ctx.result({ctx.tensor(0).shape, outDtypeAmong(ctx, {kFloat16, kFloat32}, kFloat32)});
}

void lowerDequantize(Lowering& k) {
  const Scalar least = cast(kFloat32, lowestFinite(k.output().dtype));
  k.define([&](const Index& at) {
    const Scalar real = Quantization::of(k, 1).dequantize(k.arg(0).at(at), channelOf(k, "axis", at));
    return k.output().dtype == kFloat32 ? real : clamp(real, least, -least);
  });
}

void relateRequantize(OpContext& ctx) {
  requireDtypeAmong(ctx, 0, {kInt8, kUInt8, kInt16, kInt32, kInt64});
  // The scale of a product is exact only in float64, and TensorFlow Lite's multipliers depend on all of it.
  const bool isExact = roundsAsTflite(ctx) && ctx.tensor(1).dtype == kFloat64;
  expectPerAxis(ctx, 1, 0, "axis", isExact ? kFloat64 : kFloat32);
  expectPerTensor(ctx, 3);
  ctx.result({ctx.tensor(0).shape, outDtypeAmong(ctx, {kInt8, kUInt8, kInt16, kInt32})});
}

void requantizeInFloats(Lowering& k, DType real) {
  const Quantization from = Quantization::of(k, 1), to = Quantization::of(k, 3);
  const ChannelTable ratios(k, from.scale.size(), [&](const Scalar& channel) {
    return cast(real, scaleRatio(k, from, to, channel));
  });
  k.define([&](const Index& at) {
    const Scalar channel = channelOf(k, "axis", at);
    return saturate(k.output().dtype, requantizedInFloats(k.arg(0).at(at), perChannel(from.zero, channel),
                                                          ratios(channel), to.zero(0), k.text("rounding")));
  });
}

void lowerRequantize(Lowering& k) {
  if (const DType real = requantizingFloat(k); !real.isVoid()) return requantizeInFloats(k, real);
  const Requantizer requantize(k, Quantization::of(k, 1), Quantization::of(k, 3), fixedRounding(k));
  k.define([&](const Index& at) {
    return saturate(k.output().dtype, requantize(k.arg(0).at(at), channelOf(k, "axis", at)));
  });
}

void relateFixedPoint(OpContext& ctx) {
  ctx.requireInteger(0);
  integerFrom(ctx, "multiplier", -kLargestAttribute - 1);
  integerFrom(ctx, "shift", -kLargestAttribute);
  ctx.result(ctx.tensor(0));
}

void lowerFixedPoint(Lowering& k) {
  const FixedPoint factor{cast(kInt32, k.integer("multiplier")), cast(kInt32, k.integer("shift"))};
  k.define([&](const Index& at) { return factor.times(k.arg(0).at(at)); });
}

void relateFixedPointPerAxis(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  ctx.requireInteger(0);
  const TensorInfo table{picked(data.shape, ctx.axes("axes", data.rank())), kInt32};
  for (int arg = 1; arg <= 3; ++arg) {
    const bool single = ctx.known(arg) && ctx.tensor(arg).size().is(1);
    ctx.expect(arg, {single ? ctx.tensor(arg).shape : table.shape, kInt32},
               "a value for each position on `axes`", 0);
  }
  ctx.result(data);
}

void lowerFixedPointPerAxis(Lowering& k) {
  const std::vector<int> axes = k.axes("axes", k.arg(0).rank());
  k.define([&](const Index& at) {
    const auto entry = [&](int arg) {
      return k.arg(arg).size().is(1) ? k.arg(arg)(0) : k.arg(arg).at(picked(at, axes));
    };
    const Scalar shift = k.flag("is_lshift_required") ? entry(2) - entry(3) : -entry(3);
    return FixedPoint{entry(1), shift}.times(k.arg(0).at(at));
  });
}

}  // namespace

void add_quantize_ops(OperatorSet& operators) {
  const AttrSpec axis{"axis", AttrKind::Int, -1, "Axis that a vector of scales or zero points runs along."};
  operators.add({
      .name = "qnn.quantize",
      .doc = "Turns floats into integers: `round(data / scale) + zero_point`, saturated.",
      .args = {{"data", "Tensor of float32."},
               {"output_scale", "float32 scale: a scalar, or one for each position on `axis`."},
               {"output_zero_point", "int32 zero point: a scalar, or one for each position on `axis`."}},
      .attrsClass = "relay.attrs.QuantizeAttrs",
      .attrs = {{"out_dtype", AttrKind::DType, kRequired, "Integer type of the result."},
                axis,
                {"rounding",
                 AttrKind::String,
                 "TONEAREST",
                 "Ties go away from zero, or with `TOEVEN`, which TVM lacks, to the even number as in ONNX.",
                 {"TONEAREST", "TOEVEN"}}},
      .fusion = Fusion::Broadcast,
      .relate = relateQuantize,
      .lower = lowerQuantize,
  });
  operators.add({
      .name = "qnn.dequantize",
      .doc = "Turns quantised integers into floats: `(data - zero_point) * scale`.",
      .args = {{"data", "Tensor of integers."},
               {"input_scale", "float32 scale: a scalar, or one for each position on `axis`."},
               {"input_zero_point", "int32 zero point: a scalar, or one for each position on `axis`."}},
      .attrsClass = "relay.attrs.DequantizeAttrs",
      .attrs = {{"out_dtype", AttrKind::DType, "", "float16, or float32 if empty."}, axis},
      .fusion = Fusion::Broadcast,
      .relate = relateDequantize,
      .lower = lowerDequantize,
  });
  operators.add({
      .name = "qnn.requantize",
      .doc = "Moves quantised integers to another scale, zero point and type, and saturates them.",
      .args = requantizingArgs("input_", "Tensor of integers."),
      .attrsClass = "relay.attrs.RequantizeAttrs",
      .attrs =
          {axis,
           {"rounding",
            AttrKind::String,
            "None",
            "Ties go upward, or with `TONEAREST` away from zero. `TOEVEN`, which TVM lacks, rounds a "
            "float product as ONNX does. `TFLITE`, which it also lacks, rounds as TensorFlow Lite does, and "
            "allows a float64 `input_scale`.",
            {"None", "UPWARD", "TONEAREST", "TOEVEN", kTfliteRounding}},
           {"compute_dtype",
            AttrKind::String,
            "None",
            "Multiplies in this float type; otherwise in 64-bit fixed point.",
            {"None", "int64", "float32", "float64"}},
           {"out_dtype", AttrKind::DType, "", "Integer type of the result."}},
      .fusion = Fusion::Broadcast,
      .relate = relateRequantize,
      .lower = lowerRequantize,
  });
  operators.add({
      .name = "fixed_point_multiply",
      .doc = "Multiplies integers by `multiplier * 2 ^ (shift - 31)`. Ties go upward.",
      .args = {{"data", "Tensor of integers."}},
      .attrsClass = "relay.attrs.FixedPointMultiplyAttrs",
      .attrs = {{"multiplier", AttrKind::Int, kRequired,
                 "The factor's significand, with 31 fractional bits."},
                {"shift", AttrKind::Int, kRequired, "The factor's exponent of 2."}},
      .fusion = Fusion::Elementwise,
      .relate = relateFixedPoint,
      .lower = lowerFixedPoint,
  });
  operators.add({
      .name = "fixed_point_multiply_per_axis",
      .doc = "A `fixed_point_multiply` with a factor for each position on some axes.",
      .args = {{"data", "Tensor of integers."},
               {"fp_multiplier", "int32 significands, with 31 fractional bits."},
               {"left_shift", "int32 positive parts of the exponents."},
               {"right_shift", "int32 negative parts of the exponents, negated."}},
      .attrsClass = "relay.attrs.FixedPointMultiplyPerAxisAttrs",
      .attrs = {{"is_lshift_required", AttrKind::Bool, false,
                 "Applies `left_shift`; it is ignored if false."},
                {"is_rshift_required", AttrKind::Bool, false, "A hint that some `right_shift` is not 0."},
                {"axes", AttrKind::Ints, kRequired, "Axes of `data` that the factors run along."}},
      .fusion = Fusion::Broadcast,
      .relate = relateFixedPointPerAxis,
      .lower = lowerFixedPointPerAxis,
  });
}

}  // namespace baton::ops
