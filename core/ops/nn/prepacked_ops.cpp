// Winograd, GEMM and bit-serial forms that only TVM's own back ends make and run. They have only types.
#include "core/ops/attributes.h"
#include "core/ops/nn/convolution.h"

namespace baton::ops {
namespace {

const AttrSpec kTileSize{"tile_size", AttrKind::Int, kRequired, "Extent of the result that one tile gives."};
const ArgSpec kWeight{"weight", "Kernel of a convolution."};

OpDef prepackedConvolution(std::string_view name, std::string_view attrsClass, std::vector<AttrSpec> attrs) {
  return {.name = name,
          .doc = "A convolution whose weight a back end has already transformed. It has only a type.",
          .args = {{"data", "Input, in `data_layout`."}, {"weight", "The transformed kernel."}},
          .attrsClass = attrsClass,
          .attrs = std::move(attrs),
          .relate = [](OpContext& ctx) {
            ctx.result(Convolution::check(ctx, Convolution::kOpaqueWeight).result(ctx));
          }};
}

void relateWinogradWeight(OpContext& ctx, int rank) {
  const TensorInfo weight = ctx.tensorOfRank(0, rank + 2);
  const int64_t tile = integerFrom(ctx, "tile_size", 1);
  Index taps = entriesFrom(weight.shape, 2);
  for (Scalar& extent : taps) extent = extent + (tile - 1);
  // A very shallow or very deep kernel is transformed in its height and width alone.
  if (rank == 3 && (weight.dim(2) <= 2 || weight.dim(2) >= 8).is(1)) taps = {taps[1], taps[2], weight.dim(2)};
  ctx.result({concatenated(taps, entries(weight.shape, 0, 2)), weight.dtype});
}

void relateNnpackWeight(OpContext& ctx) {
  const TensorInfo weight = ctx.tensorOfRank(0, 4);
  ctx.result({{weight.dim(0), weight.dim(1), 8, 8}, ctx.dtype("out_dtype", weight.dtype)});
}

void relateGemmWeight(OpContext& ctx) {
  const TensorInfo weight = ctx.tensorOfRank(0, 4);
  const int64_t n = integerFrom(ctx, "tile_N", 1), k = integerFrom(ctx, "tile_K", 1);
  const Index tiles{ceilDiv(weight.dim(3), n), ceilDiv(product(entries(weight.shape, 0, 3)), 4 * k) * 4};
  const bool bytes = weight.dtype.isInteger() && weight.dtype.bits == 8;
  ctx.result({concatenated(tiles, bytes ? Index{n, k} : Index{k, n}), weight.dtype});
}

void relateBitPack(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const DType packed = ctx.dtype("pack_type");
  ctx.require(packed.isInteger(), Fault::InvalidAttribute, onAttr("pack_type"),
              "`pack_type` must be an integer type");
  const int axis = ctx.axis("pack_axis", data.rank());
  Index shape = withEntry(data.shape, axis, data.dim(axis) / packed.bits);
  if (ctx.integer("bit_axis") >= 0)
    shape = withInserted(shape, ctx.axis("bit_axis", data.rank() + 1), integerFrom(ctx, "bits", 1));
  ctx.result({shape, packed});
}

void relateBitSerialConvolution(OpContext& ctx) {
  const LayoutView view = LayoutView::ofAttr(ctx, "data_layout", "NCHW");
  const Index data = view.shapeOfArg(ctx, 0);
  const Index extents =
      Window::of(ctx).outputExtents(ctx, entriesFrom(data, 2), extentsAttr(ctx, "kernel_size", 2));
  ctx.result(
      {view.storedShape(concatenated({data[0], integerFrom(ctx, "channels", 1)}, extents)), outDtype(ctx)});
}

void relateBitSerialDense(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1);
  ctx.result({withEntry(data.shape, data.rank() - 1, integerFrom(ctx, "units", 1)),
              ctx.dtype("out_dtype", data.dtype)});
}

std::vector<AttrSpec> bitSerialSpecs(std::string_view dataBits) {
  return {{dataBits, AttrKind::Int, 1, "Bits in each element of the data."},
          {"weight_bits", AttrKind::Int, 1, "Bits in each element of the weight."},
          {"pack_dtype", AttrKind::DType, "", "Integer type that the bits are packed into."},
          outDtypeSpec(),
          {"unipolar", AttrKind::Bool, true, "Reads a weight's bit as -1 or 1, not 0 or 1."}};
}

void addWinogradOperators(OperatorSet& operators) {
  for (int rank = 2; rank <= 3; ++rank) {
    operators.add(prepackedConvolution(lasting("nn.contrib_conv{}d_winograd_without_weight_transform", rank),
                                       lasting("relay.attrs.Conv{}DWinogradAttrs", rank),
                                       joinedSpecs({kTileSize}, convolutionSpecs(rank))));
    operators.add({.name = lasting("nn.contrib_conv{}d_winograd_weight_transform", rank),
                   .doc = "Transforms a kernel for Winograd's convolution. It has only a type.",
                   .args = {kWeight},
                   .attrsClass = "relay.attrs.ConvWinogradWeightTransformAttrs",
                   .attrs = {kTileSize},
                   .relate = [rank](OpContext& ctx) { relateWinogradWeight(ctx, rank); }});
  }
  operators.add(prepackedConvolution("nn.contrib_conv2d_winograd_nnpack_without_weight_transform",
                                     "relay.attrs.Conv2DAttrs", convolutionSpecs(2)));
  operators.add(
      {.name = "nn.contrib_conv2d_winograd_nnpack_weight_transform",
       .doc = "Transforms a kernel for NNPACK's Winograd convolution. It has only a type.",
       .args = {kWeight},
       .attrsClass = "relay.attrs.Conv2DWinogradNNPACKWeightTransformAttrs",
       .attrs = {{"convolution_algorithm", AttrKind::Int, kRequired, "NNPACK's number for the algorithm."},
                 outDtypeSpec()},
       .relate = relateNnpackWeight});
}

void addBitSerialOperators(OperatorSet& operators) {
  operators.add(
      {.name = "nn.bitpack",
       .doc = "Splits small integers into bit planes, and packs each plane into words. It has only a type.",
       .args = {{"data", "Tensor of integers."}},
       .attrsClass = "relay.attrs.BitPackAttrs",
       .attrs = {{"bits", AttrKind::Int, 1, "Number of bit planes."},
                 {"pack_axis", AttrKind::Int, 1, "Axis whose bits are packed together."},
                 {"bit_axis", AttrKind::Int, -1, "Position of the new axis of planes; none if negative."},
                 {"pack_type", AttrKind::DType, "", "Integer type of a word."},
                 {"name", AttrKind::String, "BitPack", "A label for the back end."}},
       .relate = relateBitPack});
  const std::vector<ArgSpec> args{{"data", "Tensor of small integers."},
                                  {"weight", "Weight, which may be packed."}};
  operators.add(
      {.name = "nn.bitserial_conv2d",
       .doc = "A 2-D convolution of integers of a few bits. It has only a type.",
       .args = args,
       .attrsClass = "relay.attrs.BinaryConv2DAttrs",
       .attrs = joinedSpecs({windowSpecs(2)[0],
                             windowSpecs(2)[1],
                             {"kernel_size", AttrKind::Ints, repeated(2, 3), "Taps on each spatial axis."},
                             {"channels", AttrKind::Int, kNone, "Number of output channels."},
                             layoutSpec(2, "data_layout"),
                             {"kernel_layout", AttrKind::String, "OIHW", "Order of the weight's axes."}},
                            bitSerialSpecs("activation_bits")),
       .relate = relateBitSerialConvolution});
  operators.add(
      {.name = "nn.bitserial_dense",
       .doc = "An `nn.dense` of integers of a few bits. It has only a type.",
       .args = args,
       .attrsClass = "relay.attrs.BinaryDenseAttrs",
       .attrs = joinedSpecs({{"units", AttrKind::Int, kRequired, "Extent of the result's last axis."}},
                            bitSerialSpecs("data_bits")),
       .relate = relateBitSerialDense});
}

}  // namespace

void add_prepacked_ops(OperatorSet& operators) {
  addWinogradOperators(operators);
  addBitSerialOperators(operators);
  operators.add(prepackedConvolution("nn.contrib_conv2d_gemm_without_weight_transform",
                                     "relay.attrs.Conv2DAttrs", convolutionSpecs(2)));
  operators.add(
      {.name = "nn.contrib_conv2d_gemm_weight_transform",
       .doc = "Tiles an HWIO kernel for a convolution done as a matrix product. It has only a type.",
       .args = {kWeight},
       .attrsClass = "relay.attrs.ConvGemmWeightTransformAttrs",
       .attrs = {{"tile_N", AttrKind::Int, kRequired, "Output channels in a tile."},
                 {"tile_K", AttrKind::Int, kRequired, "Terms of the sum in a tile."}},
       .relate = relateGemmWeight});
}

}  // namespace baton::ops
