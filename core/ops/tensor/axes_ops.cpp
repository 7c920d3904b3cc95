// Adding, removing and reordering axes.
#include <algorithm>

#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

constexpr int64_t kMaxNewAxes = 64;

int newAxisCount(OpContext& ctx) {
  const int64_t count = ctx.integer("num_newaxis");
  if (count >= 0 && count <= kMaxNewAxes) return static_cast<int>(count);
  ctx.fail(Fault::InvalidAttribute, onAttr("num_newaxis"), "`num_newaxis` is {}, but must be from 0 to {}",
           count, kMaxNewAxes);
}

void relateExpandDims(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  ctx.result({withInserted(data.shape, ctx.axis("axis", data.rank() + 1), 1, newAxisCount(ctx)), data.dtype});
}

void relateDynamicExpandDims(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  ctx.tensorOfRank(1, 0);
  ctx.requireInteger(1);
  const int count = newAxisCount(ctx);
  const Scalar axis = fromEnd(cast(kInt64, ctx.value(1, 0)), data.rank() + 1);
  ctx.require(inRange(axis, data.rank() + 1), Fault::AxisOutOfRange, onArg(1), "`axis` is out of range");
  Index shape;
  for (int i = 0; i < data.rank() + count; ++i) {
    shape.push_back(select(i < axis, entryAt(data.shape, i),
                           select(i < axis + count, 1, entryAt(data.shape, i - count))));
  }
  ctx.result({shape, data.dtype});
}

std::vector<int> squeezedAxes(OpContext& ctx, const TensorInfo& data) {
  if (!ctx.isNone("axis")) return ctx.axes("axis", data.rank());
  std::vector<int> axes;
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (!data.dim(axis).isConstant()) {
      ctx.fail(Fault::InvalidAttribute,
               onAttr("axis").with(0).helping("name the axes to remove with `axis=[...]`"),
               "the result's rank is not known, because axis {} of {} may or may not have extent 1", axis,
               shapeText(data.shape));
    }
    if (data.dim(axis).is(1)) axes.push_back(axis);
  }
  return axes;
}

void relateSqueeze(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const std::vector<int> axes = squeezedAxes(ctx, data);
  Index shape;
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) {
      shape.push_back(data.dim(axis));
    } else if (!data.dim(axis).is(1)) {
      ctx.require(data.dim(axis) == 1, Fault::ShapeMismatch, onAttr("axis").with(0),
                  "axis {} of {} cannot be removed, because its extent is not 1", axis,
                  shapeText(data.shape));
    }
  }
  ctx.result({shape, data.dtype});
}

void relateDynamicSqueeze(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  ctx.tensorOfRank(1, 1);
  const Index axes = integerValues(ctx, 1);
  if (axes.size() > data.rank()) {
    ctx.fail(Fault::RankMismatch, onArg(1).with(0), "{} axes cannot be removed from shape {}", axes.size(),
             shapeText(data.shape));
  }
  Index shape(data.rank() - axes.size(), Scalar(0));
  Scalar keptCount = 0, valid = true;
  for (int axis = 0; axis < data.rank(); ++axis) {
    Scalar removed = false;
    for (const Scalar& named : axes) removed = removed || fromEnd(named, data.rank()) == axis;
    valid = valid && (!removed || data.dim(axis) == 1);
    for (size_t i = 0; i < shape.size(); ++i)
      shape[i] = select(!removed && keptCount == i, data.dim(axis), shape[i]);
    keptCount = keptCount + cast(kInt64, !removed);
  }
  ctx.require(valid && keptCount == shape.size(), Fault::InvalidArgument, onArg(1),
              "`axes` must name different axes of extent 1");
  ctx.result({shape, data.dtype});
}

std::vector<int> permutation(OpContext& ctx, int rank) {
  if (ctx.isNone("axes")) {
    std::vector<int> reversed;
    for (int axis = rank; axis-- > 0;) reversed.push_back(axis);
    return reversed;
  }
  const size_t count = ctx.integers("axes").size();
  if (count != rank) {
    ctx.fail(Fault::RankMismatch, onAttr("axes").with(0).helping("name each axis exactly once"),
             "`axes` has length {}, but `data` has rank {}", count, rank);
  }
  return ctx.axes("axes", rank);
}

void relateTranspose(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  Index shape;
  for (const int axis : permutation(ctx, data.rank())) shape.push_back(data.dim(axis));
  ctx.result({shape, data.dtype});
}

void lowerTranspose(Lowering& k) {
  const std::vector<int> axes = permutation(k, k.arg(0).rank());
  k.define([&](const Index& at) {
    Index source(at.size());
    for (size_t i = 0; i < axes.size(); ++i) source[axes[i]] = at[i];
    return k.arg(0).at(source);
  });
}

}  // namespace

void add_axes_ops(OperatorSet& operators) {
  const AttrSpec count{"num_newaxis", AttrKind::Int, 1, "How many axes to insert."};
  operators.add({
      .name = "expand_dims",
      .doc = "Inserts axes of extent 1.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.ExpandDimsAttrs",
      .attrs = {{"axis", AttrKind::Int, kRequired, "Where to insert them; -1 is after the last axis."},
                count},
      .fusion = Fusion::Injective,
      .relate = relateExpandDims,
      .view = true,
  });
  operators.add({
      .name = "dyn.expand_dims",
      .doc = "`expand_dims` at an axis that is computed at run time.",
      .args = {kAnyTensor, {"axis", "Integer scalar: where to insert the axes."}},
      .attrsClass = "relay.attrs.DynExpandDimsAttrs",
      .attrs = {count},
      .fusion = Fusion::Injective,
      .relate = relateDynamicExpandDims,
      .view = true,
  });
  operators.add({
      .name = "squeeze",
      .doc = "Removes axes of extent 1.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.SqueezeAttrs",
      .attrs = {{"axis", AttrKind::Ints, kNone,
                 "The axes to remove. `None` removes every axis of extent 1, and `[]` removes none."}},
      .fusion = Fusion::Injective,
      .relate = relateSqueeze,
      .view = true,
  });
  operators.add({
      .name = "dyn.squeeze",
      .doc = "`squeeze` of axes that are computed at run time.",
      .args = {kAnyTensor, {"axes", "Vector of the axes to remove."}},
      .attrsClass = "relay.attrs.SqueezeAttrs",
      .attrs = {{"axis", AttrKind::Ints, kNone, "Unused: the argument gives the axes."}},
      .fusion = Fusion::Injective,
      .relate = relateDynamicSqueeze,
      .view = true,
  });
  operators.add({
      .name = "transpose",
      .doc = "Reorders the axes.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.TransposeAttrs",
      .attrs = {{"axes", AttrKind::Ints, kNone,
                 "For each axis of the result, the axis of `data` that it is; `None` reverses them."}},
      .fusion = Fusion::Injective,
      .role = FusionRole::Rearrangement,
      .relate = relateTranspose,
      .lower = lowerTranspose,
  });
}

}  // namespace baton::ops
