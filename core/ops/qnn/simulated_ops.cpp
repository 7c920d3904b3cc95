// Operators that imitate quantisation on floats, which calibration tools use.
#include "core/ops/nn/indexing.h"
#include "core/ops/qnn/quantization.h"

namespace baton::ops {
namespace {

/// TVM's codes for the imitated type are the positions here, counted from 1.
constexpr DType kImitated[] = {kInt8, kUInt8, kInt32};

void relateSimulated(OpContext& ctx) {
  soleValue(ctx, 1);
  for (const int arg : {2, 3}) {
    const TensorInfo table = ctx.tensor(arg);
    ctx.require(table.rank() <= 1 && table.size() > 0, Fault::ShapeMismatch, onArg(arg),
                "`{}` must be a scalar or a vector, but has shape {}", ctx.op().args[arg].name,
                shapeText(table.shape));
  }
  ctx.result(ctx.tensor(0));
}

void lowerSimulated(Lowering& k, bool quantizes) {
  k.define([&](const Index& at) {
    const Scalar value = k.arg(0).at(at);
    const auto entry = [&](int arg) {
      return cast(workingFloat(value.dtype()), k.arg(arg)(channelOf(k, "axis", at) % k.arg(arg).size()));
    };
    const Scalar changed = quantizes ? round(value / entry(2)) + entry(3) : (value - entry(3)) * entry(2);
    Scalar result = value;
    int code = 0;
    for (const DType dtype : kImitated) {
      const Scalar limited = quantizes ? clamp(changed, loop::lowest(dtype), loop::highest(dtype)) : changed;
      result = select(k.arg(1)(0) == ++code, limited, result);
    }
    return result;
  });
}

OpDef simulated(OpDef op, bool quantizes) {
  op.args = {
      {"data", "Tensor of floats."},
      {quantizes ? "out_dtype" : "in_dtype",
       "1 for int8, 2 for uint8, 3 for int32; 0 leaves the data alone."},
      {quantizes ? "output_scale" : "input_scale", "Scales, which repeat along `axis`."},
      {quantizes ? "output_zero_point" : "input_zero_point", "Zero points, which repeat along `axis`."}};
  op.attrs.push_back({"axis", AttrKind::Int, -1, "Axis that the scales and zero points run along."});
  op.fusion = Fusion::Broadcast;
  op.relate = relateSimulated;
  op.lower = [quantizes](Lowering& k) { lowerSimulated(k, quantizes); };
  return op;
}

void relateRoundTrip(OpContext& ctx) {
  for (int arg = 1; arg <= 3; ++arg) ctx.expect(arg, {{}, kFloat32}, "a scalar");
  ctx.result(ctx.tensor(0));
}

void lowerRoundTrip(Lowering& k) {
  const std::string& rounding = k.text("rounding");
  const Opcode rounder = rounding == "floor"  ? Opcode::Floor
                         : rounding == "ceil" ? Opcode::Ceil
                                              : Opcode::Round;
  k.define([&](const Index& at) {
    const Scalar value = k.arg(0).at(at), scale = k.arg(1)(0);
    return k.integer("kind") == 0 ? value
                                  : unary(rounder, clamp(value / scale, k.arg(2)(0), k.arg(3)(0))) * scale;
  });
}

}  // namespace

void add_simulated_ops(OperatorSet& operators) {
  operators.add(
      simulated({.name = "qnn.simulated_quantize",
                 .doc = "Gives the values of `qnn.quantize` as floats, for a type chosen at run time.",
                 .attrsClass = "relay.attrs.SimulatedQuantizeAttrs"},
                /*quantizes=*/true));
  operators.add(
      simulated({.name = "qnn.simulated_dequantize",
                 .doc = "Undoes `qnn.simulated_quantize`.",
                 .attrsClass = "relay.attrs.DequantizeAttrs",
                 .attrs = {{"out_dtype", AttrKind::DType, "", "Ignored: the result keeps the data's type."}}},
                /*quantizes=*/false));
  operators.add({
      .name = "relay.op.annotation.simulated_quantize",
      .doc = "Rounds floats to multiples of a step within a range, as quantising and dequantising would.",
      .args = {{"data", "Tensor of floats."},
               {"dom_scale", "The step."},
               {"clip_min", "Least number of steps."},
               {"clip_max", "Greatest number of steps."}},
      .attrsClass = "relay.attrs.SimulatedQuantizeAttrs",
      .attrs = {{"kind", AttrKind::Int, 1,
                 "1 for an input, 2 for a weight, 3 for an activation; 0 changes nothing."},
                {"sign", AttrKind::Bool, true, "A hint that the integers will be signed."},
                {"rounding", AttrKind::String, "round", "How to round.", {"round", "floor", "ceil"}},
                {"axis", AttrKind::Int, -1, "Ignored: there is one step for the whole tensor."}},
      .fusion = Fusion::Elementwise,
      .relate = relateRoundTrip,
      .lower = lowerRoundTrip,
  });
}

}  // namespace baton::ops
