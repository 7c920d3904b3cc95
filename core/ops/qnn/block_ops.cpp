// Tensors with a scale for each block of elements, and integers of fewer than 8 bits.
#include <limits>

#include "core/ops/qnn/blocks.h"
#include "core/ops/qnn/quantization.h"
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

void relateUnpack(OpContext& ctx) {
  requireDtypeAmong(ctx, 0, {kUInt8});
  const int64_t bits = ctx.integer("bits");
  if (bits != 1 && bits != 2 && bits != 4)
    ctx.fail(Fault::InvalidAttribute, onAttr("bits"), "`bits` must be 1, 2 or 4, not {}", bits);
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1);
  ctx.result({withEntry(data.shape, data.rank() - 1, data.dim(-1) * (8 / bits)), kUInt8});
}

void lowerUnpack(Lowering& k) {
  const int64_t bits = k.integer("bits"), inByte = 8 / bits;
  k.define([&](const Index& at) {
    const Scalar byte = k.arg(0).at(withEntry(at, at.size() - 1, at.back() / inByte));
    return (byte >> cast(kUInt8, at.back() % inByte * bits)) & ((1 << bits) - 1);
  });
}

/// The shape with an entry for each block along `axis`. The last block may be short.
Index blocksOf(const OpContext& ctx, const Index& shape, int axis) {
  return withEntry(shape, axis, ceilDiv(shape[axis], integerFrom(ctx, "block_size", 1)));
}

void relateDequantize(OpContext& ctx) {
  requireDtypeAmong(ctx, 0, {kInt8, kUInt8, kInt16, kUInt16, kInt32});
  const TensorInfo data = ctx.tensor(0);
  const Index blocks = blocksOf(ctx, data.shape, ctx.axis("axis", data.rank()));
  ctx.requireFloat(1);
  ctx.expect(1, {blocks, ctx.tensor(1).dtype}, "one value for each block", 0);
  const TensorInfo zero = ctx.tensor(2);
  if (zero.rank() > 0) ctx.expect(2, {blocks, zero.dtype}, "a scalar, or one value for each block", 0);
  ctx.result({data.shape, kFloat32});
}

void lowerDequantize(Lowering& k) {
  const int axis = k.axis("axis", k.arg(0).rank());
  k.define([&](const Index& at) {
    const Index block = withEntry(at, axis, at[axis] / k.integer("block_size"));
    return dequantizedInBlock(k.arg(0).at(at), k.arg(1).at(block), k.arg(2).broadcastAt(block));
  });
}

void relateQuantize(OpContext& ctx) {
  requireDtypeAmong(ctx, 0, {kFloat32});
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1);
  ctx.results({{data.shape, kInt8}, {blocksOf(ctx, data.shape, data.rank() - 1), kFloat32}});
}

void lowerQuantize(Lowering& k) {
  const Buffer& data = k.arg(0);
  const int64_t size = k.integer("block_size"), last = data.rank() - 1;
  const auto scaleOf = [&](const Index& block) {
    return scaleOfBlock(reduce(Opcode::Max, {size}, [&](const Index& within) {
      const Scalar position = block.back() * size + within[0];
      const Scalar exists = data.dim(-1) % size == 0 || position < data.dim(-1);
      return abs(data.load(withEntry(block, last, position), 1, exists));
    }));
  };
  const Buffer scales = k.compute(k.output(1).shape, scaleOf, "scales");
  k.define([&](const Index& at) {
    return quantizedInBlock(data.at(at), scales.at(withEntry(at, last, at.back() / size)));
  });
  k.yield(scales);
}

}  // namespace

Scalar dequantizedInBlock(const Scalar& q, const Scalar& scale, const Scalar& zero) {
  // float32 holds every narrower integer, but would round an int32 before its zero point came off.
  const DType exact = q.dtype() == kInt32 && !zero.dtype().isFloat() ? kInt32 : kFloat32;
  const Scalar steps = zero.is(0) ? q : cast(exact, q) - cast(exact, zero);
  return cast(kFloat32, steps) * cast(kFloat32, scale);
}

Scalar scaleOfBlock(const Scalar& largest) { return largest / INT8_MAX; }

Scalar quantizedInBlock(const Scalar& real, const Scalar& scale) {
  // The bound gives a block of zeros a finite factor.
  const Scalar factor = min(1 / scale, std::numeric_limits<float>::max());
  return saturate(kInt8, unary(Opcode::RoundEven, real * factor));
}

void add_block_ops(OperatorSet& operators) {
  const AttrSpec blockSize{"block_size", AttrKind::Int, kRequired,
                           "Elements that share a scale. The last block may be shorter."};
  operators.add({
      .name = "qnn.unpack",
      .doc = "Splits each byte into unsigned integers along the last axis, lowest bits first. TVM lacks it.",
      .args = {{"data", "Tensor of uint8."}},
      .attrs = {{"bits", AttrKind::Int, 4, "Width of each integer: 1, 2 or 4."}},
      .fusion = Fusion::Injective,
      .role = FusionRole::Rearrangement,
      .relate = relateUnpack,
      .lower = lowerUnpack,
  });
  operators.add({
      .name = "qnn.block_dequantize",
      .doc = "Turns integers into float32, with a scale for each block along one axis: "
             "`(data - zero_point) * scale`. TVM lacks it.",
      .args = {{"data", "Tensor of integers."},
               {"scale", "Floats in the shape of `data`, but with one for each block along `axis`."},
               {"zero_point", "Integers or floats: a scalar, or in the shape of `scale`."}},
      .attrs = {blockSize, {"axis", AttrKind::Int, -1, "Axis that is cut into blocks."}},
      .fusion = Fusion::Injective,
      .role = FusionRole::Rearrangement,
      .relate = relateDequantize,
      .lower = lowerDequantize,
  });
  operators.add({
      .name = "qnn.block_quantize",
      .doc = "Gives int8 values, and for each block along the last axis the scale at which its largest "
             "magnitude is 127. Ties go to the even number. TVM lacks it.",
      .args = {{"data", "Tensor of float32."}},
      .attrs = {blockSize},
      .fusion = Fusion::Reduction,
      .relate = relateQuantize,
      .lower = lowerQuantize,
  });
}

}  // namespace baton::ops
