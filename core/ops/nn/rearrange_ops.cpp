// Operators that move elements between the batch, channel and spatial axes.
#include "core/ops/attributes.h"
#include "core/ops/lowering.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/nn/layout.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

void relateBatchFlatten(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1);
  ctx.result({{data.dim(0), product(entriesFrom(data.shape, 1))}, data.dtype});
}

struct Relayout {
  explicit Relayout(const OpContext& ctx) {
    const Layout source = layoutAttr(ctx, "src_layout");
    from = {source, source.letters()};
    to = LayoutView::ofAttr(ctx, "dst_layout", from.order);
  }
  LayoutView from;
  LayoutView to;
};

void relateLayoutTransform(OpContext& ctx) {
  const Relayout layouts(ctx);
  ctx.result({layouts.to.storedShape(layouts.from.shapeOfArg(ctx, 0)), ctx.tensor(0).dtype});
}

void lowerLayoutTransform(Lowering& k) {
  const Relayout layouts(k);
  const Buffer& data = k.arg(0);
  const bool padded =
      !same(layouts.from.logicalShape(data.shape()), layouts.to.logicalShape(k.output().shape));
  layouts.to.define(k, [&](const Index& at) {
    return padded ? data.atOr(layouts.from.storedIndex(at), 0) : data.at(layouts.from.storedIndex(at));
  });
}

void requireMultiple(OpContext& ctx, const Scalar& extent, const Scalar& block, std::string_view what) {
  ctx.require(extent % block == 0, Fault::ShapeMismatch, {.arg = 0, .passesTvm = true},
              "{} is {}, which is not a multiple of {}", what, extent, block);
}

void relateSubPixel(OpContext& ctx, bool toSpace) {
  const LayoutView view = LayoutView::ofAttr(ctx, "layout", "NCHW");
  const Index in = view.shapeOfArg(ctx, 0);
  const int64_t block = integerFrom(ctx, "block_size", 1), area = block * block;
  if (toSpace) {
    requireMultiple(ctx, in[1], area, "the number of channels");
  } else {
    requireMultiple(ctx, in[2], block, "the height");
    requireMultiple(ctx, in[3], block, "the width");
  }
  const Index out = toSpace ? Index{in[0], in[1] / area, in[2] * block, in[3] * block}
                            : Index{in[0], in[1] * area, in[2] / block, in[3] / block};
  ctx.result({view.storedShape(out), ctx.tensor(0).dtype});
}

void lowerSubPixel(Lowering& k, bool toSpace) {
  const LayoutView view = LayoutView::ofAttr(k, "layout", "NCHW");
  const Buffer& data = k.arg(0);
  const Scalar channels = view.logicalShape(data.shape())[1], block = k.integer("block_size");
  const auto deepSource = [&](const Index& at) -> Index {
    const Scalar cell = at[2] % block * block + at[3] % block, area = block * block;
    const Scalar channel = k.text("mode") == "DCR" ? cell * (channels / area) + at[1] : at[1] * area + cell;
    return {at[0], channel, at[2] / block, at[3] / block};
  };
  const auto wideSource = [&](const Index& at) -> Index {
    const Scalar cell = at[1] / channels;
    return {at[0], at[1] % channels, at[2] * block + cell / block, at[3] * block + cell % block};
  };
  view.define(k, [&](const Index& at) {
    const Index source = view.storedIndex(toSpace ? deepSource(at) : wideSource(at));
    return view.layout.isBlocked() ? data.atOr(source, 0) : data.at(source);
  });
}

OpDef subPixel(std::string_view name, std::string_view doc, bool toSpace) {
  AttrSpec mode{"mode", AttrKind::String, "DCR", "Ignored: the position in the block always varies slowest."};
  if (toSpace) {
    // TVM reads any mode but `DCR` as `CRD`, and its own tests spell that `CDR`.
    mode.doc = "`DCR` if the position in the block varies slowest along the channels, `CRD` if fastest.";
    mode.choices = {"DCR", "CRD", "CDR"};
  }
  return {.name = name,
          .doc = doc,
          .args = {{"data", "Batch of images, in `layout`."}},
          .attrsClass = "relay.attrs.SubPixelAttrs",
          .attrs = {{"block_size", AttrKind::Int, 1, "Height and width of a block."}, layoutSpec(2), mode},
          .fusion = Fusion::Injective,
          .relate = [toSpace](OpContext& ctx) { relateSubPixel(ctx, toSpace); },
          .lower = [toSpace](Lowering& k) { lowerSubPixel(k, toSpace); }};
}

/// The blocks and margins of the spatial axes, which follow the batch axis.
struct Blocks {
  Blocks(OpContext& ctx, std::string_view marginAttr)
      : shape(loop::toIndex(integersFrom(ctx, "block_shape", 1))),
        rank(static_cast<int>(shape.size())),
        margins(marginsAttr(ctx, marginAttr, rank, 0)),
        data(ctx.tensorOfRankAtLeast(0, rank + 1)) {}
  Index shape;
  int rank;
  std::vector<Margin> margins;
  TensorInfo data;
};

void relateSpaceToBatch(OpContext& ctx) {
  const Blocks blocks(ctx, "paddings");
  TensorInfo out = blocks.data;
  out.shape[0] = out.shape[0] * product(blocks.shape);
  for (int i = 0; i < blocks.rank; ++i) {
    const Scalar padded = out.shape[i + 1] + blocks.margins[i].before + blocks.margins[i].after;
    requireMultiple(ctx, padded, blocks.shape[i], strFormat("the padded extent of axis {}", i + 1));
    out.shape[i + 1] = padded / blocks.shape[i];
  }
  ctx.result(out);
}

void lowerSpaceToBatch(Lowering& k) {
  const Blocks blocks(k, "paddings");
  const Scalar& batch = blocks.data.dim(0);
  k.define([&](const Index& at) {
    const Index cell = unflatten(at[0] / batch, blocks.shape);
    Index source = withEntry(at, 0, at[0] % batch);
    for (int i = 0; i < blocks.rank; ++i)
      source[i + 1] = at[i + 1] * blocks.shape[i] + cell[i] - blocks.margins[i].before;
    return k.arg(0).atOr(source, k.real("pad_value"));
  });
}

void relateBatchToSpace(OpContext& ctx) {
  const Blocks blocks(ctx, "crops");
  TensorInfo out = blocks.data;
  requireMultiple(ctx, out.shape[0], product(blocks.shape), "the batch");
  out.shape[0] = out.shape[0] / product(blocks.shape);
  for (int i = 0; i < blocks.rank; ++i) {
    const Scalar full = out.shape[i + 1] * blocks.shape[i];
    const Scalar cropped = blocks.margins[i].before + blocks.margins[i].after;
    ctx.require(cropped <= full, Fault::InvalidAttribute, onAttr("crops").with(0),
                "`crops` takes {} from axis {}, whose extent is only {}", cropped, i + 1, full);
    out.shape[i + 1] = full - cropped;
  }
  ctx.result(out);
}

void lowerBatchToSpace(Lowering& k) {
  const Blocks blocks(k, "crops");
  k.define([&](const Index& at) {
    Index source = at;
    Scalar cell = 0;
    for (int i = 0; i < blocks.rank; ++i) {
      const Scalar position = at[i + 1] + blocks.margins[i].before;
      source[i + 1] = position / blocks.shape[i];
      cell = cell * blocks.shape[i] + position % blocks.shape[i];
    }
    source[0] = cell * k.output().dim(0) + at[0];
    return k.arg(0).at(source);
  });
}

void relateFifoBuffer(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), buffer = ctx.tensorOfRank(1, data.rank());
  const int axis = ctx.axis("axis", data.rank());
  ctx.expect(0, {withEntry(buffer.shape, axis, data.dim(axis)), buffer.dtype},
             "that of `buffer` on every axis but `axis`", 1);
  ctx.require(data.dim(axis) <= buffer.dim(axis), Fault::ShapeMismatch, onArg(0).with(1),
              "`data` has {} entries, but `buffer` holds only {}", data.dim(axis), buffer.dim(axis));
  ctx.result(buffer);
}

void lowerFifoBuffer(Lowering& k) {
  const Buffer &data = k.arg(0), &buffer = k.arg(1);
  const int axis = k.axis("axis", data.rank());
  const Scalar kept = buffer.dim(axis) - data.dim(axis);
  k.define([&](const Index& at) {
    return when(at[axis] < kept, buffer.at(withEntry(at, axis, at[axis] + data.dim(axis))),
                data.at(withEntry(at, axis, at[axis] - kept)));
  });
}

}  // namespace

void add_rearrange_ops(OperatorSet& operators) {
  operators.add({
      .name = "nn.batch_flatten",
      .doc = "Merges every axis but the first into one.",
      .args = {{"data", "Tensor of rank 1 or more."}},
      .fusion = Fusion::Injective,
      .relate = relateBatchFlatten,
      .view = true,
  });
  operators.add({
      .name = "layout_transform",
      .doc = "Reorders a tensor from one layout to another. A last block that is not full is padded with 0.",
      .args = {{"data", "Tensor in `src_layout`."}},
      .attrsClass = "relay.attrs.LayoutTransformAttrs",
      .attrs = {{"src_layout", AttrKind::String, kRequired, "Layout of `data`, such as `NCHW`."},
                {"dst_layout", AttrKind::String, kRequired,
                 "Layout of the result, such as `NHWC` or `NCHW4c`."}},
      .fusion = Fusion::Injective,
      .relate = relateLayoutTransform,
      .lower = lowerLayoutTransform,
  });
  operators.add(subPixel("nn.depth_to_space", "Spreads each pixel's channels over a square block of pixels.",
                         /*toSpace=*/true));
  operators.add(subPixel("nn.space_to_depth",
                         "Gathers each square block of pixels into one pixel's channels.",
                         /*toSpace=*/false));
  const AttrSpec blockShape{"block_shape", AttrKind::Ints, repeated(2, 1),
                            "Extent of a block on each spatial axis."};
  operators.add({
      .name = "nn.space_to_batch_nd",
      .doc = "Pads the spatial axes, cuts them into blocks, and makes a batch entry of each position in a "
             "block.",
      .args = {{"data", "Tensor of shape (batch, spatial axes, other axes)."}},
      .attrsClass = "relay.attrs.SpaceToBatchNDAttrs",
      .attrs = {blockShape,
                {"paddings", AttrKind::IntLists, kRequired, "`[before, after]` for each spatial axis."},
                {"pad_value", AttrKind::Float, 0.0, "Value of the padding."}},
      .fusion = Fusion::Injective,
      .relate = relateSpaceToBatch,
      .lower = lowerSpaceToBatch,
  });
  operators.add({
      .name = "nn.batch_to_space_nd",
      .doc = "Interleaves batch entries into blocks on the spatial axes, then crops: undoes "
             "`nn.space_to_batch_nd`.",
      .args = {{"data", "Tensor of shape (batch, spatial axes, other axes)."}},
      .attrsClass = "relay.attrs.BatchToSpaceNDAttrs",
      .attrs = {blockShape,
                {"crops", AttrKind::IntLists, kRequired, "`[before, after]` for each spatial axis."}},
      .fusion = Fusion::Injective,
      .relate = relateBatchToSpace,
      .lower = lowerBatchToSpace,
  });
  operators.add({
      .name = "nn.fifo_buffer",
      .doc = "Appends data to a buffer along an axis, and drops as many of the oldest entries.",
      .args = {{"data", "The new entries."}, {"buffer", "The entries so far, oldest first."}},
      .attrsClass = "relay.attrs.FIFOBufferAttrs",
      .attrs = {{"axis", AttrKind::Int, 0, "Axis along which entries queue."}},
      .fusion = Fusion::Injective,
      .relate = relateFifoBuffer,
      .lower = lowerFifoBuffer,
  });
}

}  // namespace baton::ops
