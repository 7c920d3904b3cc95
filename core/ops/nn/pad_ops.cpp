// Padding round and between the elements of a tensor.
#include "core/ops/attributes.h"
#include "core/ops/lowering.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

using Margins = std::vector<Margin>;

void padResult(OpContext& ctx, const Margins& margins, const Blame& blame, bool copiesData) {
  TensorInfo out = ctx.tensor(0);
  for (int axis = 0; axis < out.rank(); ++axis) {
    const Scalar extent = out.shape[axis], added = margins[axis].before + margins[axis].after;
    out.shape[axis] = extent + added;
    ctx.require(added >= 0 || out.shape[axis] >= 0, Fault::InvalidAttribute, blame.with(0),
                "the padding crops {} from axis {}, whose extent is only {}", -added, axis, extent);
    ctx.require(!copiesData || extent > 0 || out.shape[axis] == 0, Fault::ShapeMismatch, onArg(0),
                "axis {} is empty, so it has no elements to pad with", axis);
  }
  ctx.result(out);
}

/// Folds a position into the axis as between two mirrors, which stand on the edge elements or outside them.
Scalar mirrored(const Scalar& position, const Scalar& extent, const Margin& margin, bool repeatsEdge) {
  const Scalar period = max(repeatsEdge ? 2 * extent : 2 * extent - 2, 1),
               last = period - (repeatsEdge ? 1 : 0);
  const Scalar foldsOnce = max(margin.before, margin.after) < extent;
  const Scalar folded =
      select(foldsOnce, max(position, -position - (repeatsEdge ? 1 : 0)), floorMod(position, period));
  return min(folded, last - folded);
}

void definePadded(Lowering& k, const Margins& margins, std::string_view mode, const Scalar& value) {
  const Buffer& data = k.arg(0);
  k.define([&](const Index& at) {
    Index source = at;
    for (int axis = 0; axis < data.rank(); ++axis) {
      const Margin& margin = margins[axis];
      source[axis] = at[axis] - margin.before;
      if (mode == "constant" || (margin.before <= 0 && margin.after <= 0).is(1)) continue;
      source[axis] = mode == "edge" ? clamp(source[axis], 0, data.dim(axis) - 1)
                                    : mirrored(source[axis], data.dim(axis), margin, mode == "SYMMETRIC");
    }
    return mode == "constant" ? data.atOr(source, value) : data.at(source);
  });
}

void requireOneElement(OpContext& ctx, int arg) {
  const TensorInfo value = ctx.tensor(arg);
  ctx.require(value.size() == 1, Fault::ShapeMismatch, onArg(arg),
              "the pad value must be a scalar, but has shape {}", shapeText(value.shape));
}

Margins writtenMargins(OpContext& ctx, int64_t least) {
  return marginsAttr(ctx, "pad_width", ctx.tensor(0).rank(), least);
}

Margins givenMargins(OpContext& ctx) {
  Margins margins;
  for (int64_t axis = 0; axis < ctx.tensor(0).rank(); ++axis)
    margins.push_back({cast(kInt64, ctx.value(1, 2 * axis)), cast(kInt64, ctx.value(1, 2 * axis + 1))});
  return margins;
}

void relatePad(OpContext& ctx) {
  const Margins margins = writtenMargins(ctx, -kLargestAttribute);
  if (!ctx.known(1))
    ctx.expect(1, {{}, ctx.tensor(0).dtype});
  else
    requireOneElement(ctx, 1);
  padResult(ctx, margins, onAttr("pad_width"), ctx.text("pad_mode") != "constant");
}

void relateDynamicPad(OpContext& ctx) {
  const int rank = ctx.tensorOfRankAtLeast(0, 1).rank();
  ctx.expect(1, {{rank, 2}, ctx.tensor(1).dtype}, "a pair of widths for each axis", 0);
  requireOneElement(ctx, 2);
  padResult(ctx, givenMargins(ctx), onArg(1), ctx.text("pad_mode") != "constant");
}

void relateDilate(OpContext& ctx) {
  TensorInfo out = ctx.tensor(0);
  const Index strides = extentsAttr(ctx, "strides", out.rank());
  for (int axis = 0; axis < out.rank(); ++axis) {
    if (!strides[axis].is(1)) out.shape[axis] = max((out.shape[axis] - 1) * strides[axis] + 1, 0);
  }
  ctx.result(out);
}

void lowerDilate(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Index strides = loop::toIndex(k.integers("strides"));
  k.define([&](const Index& at) {
    Index source;
    Scalar kept = true;
    for (int axis = 0; axis < data.rank(); ++axis) {
      source.push_back(at[axis] / strides[axis]);
      kept = kept && at[axis] % strides[axis] == 0;
    }
    return select(kept, data.at(source), cast(data.dtype(), k.real("dilation_value")));
  });
}

}  // namespace

void add_pad_ops(OperatorSet& operators) {
  const AttrSpec mode{
      "pad_mode",
      AttrKind::String,
      "constant",
      "Fills with the pad value, with the nearest element, or by mirroring about the edge element.",
      {"constant", "edge", "reflect"}};
  const ArgSpec data{"data", "Tensor of any shape."},
      value{"pad_val", "Scalar, converted to the data's dtype."};
  operators.add({
      .name = "nn.pad",
      .doc = "Adds a border round a tensor. A negative width crops instead.",
      .args = {data, value},
      .attrsClass = "relay.attrs.PadAttrs",
      .attrs = {{"pad_width", AttrKind::IntLists, kRequired, "`[before, after]` for each axis."}, mode},
      .fusion = Fusion::Injective,
      .relate = relatePad,
      .lower =
          [](Lowering& k) {
            definePadded(k, writtenMargins(k, -kLargestAttribute), k.text("pad_mode"), k.arg(1)(0));
          },
  });
  operators.add({
      .name = "dyn.nn.pad",
      .doc = "An `nn.pad` whose widths are a tensor.",
      .args = {data,
               {"pad_width", "Tensor of shape (rank, 2): the widths before and after each axis."},
               value},
      .attrsClass = "relay.attrs.PadAttrs",
      .attrs = {{"pad_width", AttrKind::IntLists, kNone, "Ignored: the argument gives the widths."}, mode},
      .fusion = Fusion::Injective,
      .relate = relateDynamicPad,
      .lower = [](Lowering& k) { definePadded(k, givenMargins(k), k.text("pad_mode"), k.arg(2)(0)); },
  });
  operators.add({
      .name = "nn.mirror_pad",
      .doc = "Adds a border that mirrors the elements next to it.",
      .args = {data},
      .attrsClass = "relay.attrs.MirrorPadAttrs",
      .attrs = {{"mode",
                 AttrKind::String,
                 "SYMMETRIC",
                 "`SYMMETRIC` repeats the edge element, and `REFLECT` does not.",
                 {"SYMMETRIC", "REFLECT"}},
                {"pad_width", AttrKind::IntLists, kRequired, "`[before, after]` for each axis."}},
      .fusion = Fusion::Injective,
      .relate =
          [](OpContext& ctx) {
            padResult(ctx, writtenMargins(ctx, 0), onAttr("pad_width"), /*copiesData=*/true);
          },
      .lower = [](Lowering& k) { definePadded(k, writtenMargins(k, 0), k.text("mode"), 0); },
  });
  operators.add({
      .name = "nn.dilate",
      .doc = "Spaces the elements apart, and fills the gaps with one value.",
      .args = {{"x", "Tensor of any shape."}},
      .attrsClass = "relay.attrs.DilateAttrs",
      .attrs = {{"strides", AttrKind::Ints, repeated(2, 1),
                 "Distance between neighbours on each axis of the result."},
                {"dilation_value", AttrKind::Float, 0.0, "Value of the gaps."}},
      .fusion = Fusion::Injective,
      .relate = relateDilate,
      .lower = lowerDilate,
  });
}

}  // namespace baton::ops
