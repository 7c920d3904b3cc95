// Convolutions and matrix products of quantised integers.
#include "core/ops/attributes.h"
#include "core/ops/nn/convolution.h"
#include "core/ops/nn/matmul.h"
#include "core/ops/qnn/quantization.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

enum Argument : uint8_t { kData, kWeight, kDataZero, kWeightZero, kDataScale, kWeightScale };

void expectScalar(OpContext& ctx, int arg, DType dtype, bool orOneElement = false) {
  if (orOneElement) return expectScalarOrVector(ctx, arg, dtype, 1, -1);
  ctx.expect(arg, {{}, dtype}, "a scalar");
}

/// The output channels of a group may share a zero point.
void checkWeightQuantization(OpContext& ctx, const Scalar& channels, int64_t groups = 1) {
  const Scalar zeros = ctx.tensor(kWeightZero).size();
  expectScalarOrVector(ctx, kWeightZero, kInt32, zeros.is(1) || zeros.is(groups) ? zeros : channels, kWeight);
  expectScalarOrVector(ctx, kWeightScale, kFloat32, channels, kWeight);
}

void relateConv(OpContext& ctx) {
  requireDtypeAmong(ctx, kData, {kInt8, kUInt8, kInt16});
  requireDtypeAmong(ctx, kWeight, {kInt8, kUInt8, kInt16});
  outDtypeAmong(ctx, {kInt16, kInt32, kInt64});
  const Convolution conv = Convolution::check(ctx);
  expectScalar(ctx, kDataZero, kInt32);
  expectScalar(ctx, kDataScale, kFloat32);
  checkWeightQuantization(ctx, conv.out[1], conv.window.groups);
  ctx.result(conv.result(ctx));
}

void relateTransposedConv(OpContext& ctx) {
  requireDtypeAmong(ctx, kData, {kInt8, kUInt8, kInt16, kUInt16});
  requireDtypeAmong(ctx, kWeight, {kInt8, kUInt8});
  outDtypeAmong(ctx, {kInt16, kInt32, kInt64});
  const Convolution conv = Convolution::check(ctx);
  expectScalar(ctx, kDataZero, kInt32, /*orOneElement=*/true);
  expectScalar(ctx, kDataScale, kFloat32, /*orOneElement=*/true);
  checkWeightQuantization(ctx, conv.out[1]);
  ctx.result(conv.result(ctx));
}

void relateDense(OpContext& ctx, TensorInfo (*check)(OpContext&)) {
  requireDtypeAmong(ctx, kData, {kInt8, kUInt8, kInt16, kUInt16});
  requireDtypeAmong(ctx, kWeight, {kInt8, kUInt8});
  outDtypeAmong(ctx, {kInt32, kInt64});
  const TensorInfo out = check(ctx);
  expectScalar(ctx, kDataZero, kInt32);
  expectScalar(ctx, kDataScale, kFloat32);
  checkWeightQuantization(ctx, out.dim(-1));
  ctx.result(out);
}

void relateBatchMatmul(OpContext& ctx) {
  for (const int arg : {kData, kWeight}) requireDtypeAmong(ctx, arg, {kInt8, kUInt8});
  outDtypeAmong(ctx, {kInt32});
  for (const int arg : {kDataZero, kWeightZero}) expectScalar(ctx, arg, kInt32);
  for (const int arg : {kDataScale, kWeightScale}) expectScalar(ctx, arg, kFloat32);
  ctx.result(checkBatchMatmul(ctx));
}

OpDef quantized(OpDef op, void (*lower)(Lowering&, const Factors&)) {
  op.doc = lasting(
      "An `{}` of quantised integers, each less its zero point. The result's scale is the product "
      "of the two scales, and its zero point is 0.",
      op.name.substr(1));
  op.args = {{"data", "Tensor of integers."},
             {"weight", "Tensor of integers."},
             {"input_zero_point", "int32 zero point of `data`."},
             {"kernel_zero_point", "int32 zero point of `weight`: a scalar, or one for each output channel."},
             {"input_scale", "float32 scale of `data`."},
             {"kernel_scale", "float32 scale of `weight`: a scalar, or one for each output channel."}};
  op.fusion = Fusion::Contraction;
  op.lower = [lower](Lowering& k) {
    lower(k, {k.output().dtype == kInt64 ? kInt64 : kInt32, k.arg(kDataZero), k.arg(kWeightZero)});
  };
  return op;
}

}  // namespace

void add_quantized_product_ops(OperatorSet& operators) {
  operators.add(quantized({.name = "qnn.conv2d",
                           .attrsClass = "relay.attrs.Conv2DAttrs",
                           .attrs = convolutionSpecs(2),
                           .relate = relateConv},
                          lowerConvolution));
  operators.add(quantized({.name = "qnn.conv2d_transpose",
                           .attrsClass = "relay.attrs.Conv2DTransposeAttrs",
                           .attrs = convolutionSpecs(2, /*transposed=*/true),
                           .relate = relateTransposedConv},
                          lowerConvolution));
  operators.add(quantized({.name = "qnn.dense",
                           .attrsClass = "relay.attrs.DenseAttrs",
                           .attrs = denseSpecs(),
                           .relate = [](OpContext& ctx) { relateDense(ctx, checkMatmul); }},
                          lowerMatmul));
  operators.add(quantized({.name = "qnn.contrib_dense_pack",
                           .attrsClass = "relay.attrs.DensePackAttrs",
                           .attrs = packedDenseSpecs(),
                           .relate = [](OpContext& ctx) { relateDense(ctx, checkPackedDense); }},
                          lowerPackedDense));
  OpDef batched = quantized({.name = "qnn.batch_matmul",
                             .attrsClass = "relay.attrs.BatchMatmulAttrs",
                             .attrs = batchMatmulSpecs(),
                             .relate = relateBatchMatmul},
                            lowerBatchMatmul);
  batched.args = {{"x", "Batch of integer matrices."},          {"y", "Batch of integer matrices."},
                  {"x_zero_point", "int32 zero point of `x`."}, {"y_zero_point", "int32 zero point of `y`."},
                  {"x_scale", "float32 scale of `x`."},         {"y_scale", "float32 scale of `y`."}};
  operators.add(std::move(batched));
}

}  // namespace baton::ops
