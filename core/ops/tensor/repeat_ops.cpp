// Repeating elements, and summing such repeats away again.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

void resultStretchedTo(OpContext& ctx, Index shape, const Blame& blame) {
  const TensorInfo data = ctx.tensor(0);
  requireBroadcastsTo(ctx, data.shape, shape, blame.with(0));
  ctx.result({std::move(shape), data.dtype});
}

void relateBroadcast(OpContext& ctx) {
  const Index own = ctx.tensor(0).shape;
  const std::vector<int64_t> extents = ctx.integers("shape");
  Index shape;
  for (const int64_t extent : extents) {
    const size_t fromEnd = extents.size() - shape.size();
    const bool isKept = extent == -1 && fromEnd <= own.size();
    ctx.require(isKept || extent >= 0, Fault::InvalidAttribute, onAttr("shape"),
                "`shape` has the negative extent {}", extent);
    shape.push_back(isKept ? own[own.size() - fromEnd] : extent);
  }
  resultStretchedTo(ctx, std::move(shape), onAttr("shape"));
}

void relateBroadcastLike(OpContext& ctx) {
  ctx.requireSameDtype(1, 0);
  resultStretchedTo(ctx, ctx.tensor(1).shape, onArg(1));
}

void lowerBroadcast(Lowering& k) {
  k.define([&](const Index& at) { return k.arg(0).broadcastAt(at); });
}

void resultCollapsedTo(OpContext& ctx, Index shape, const Blame& blame) {
  const TensorInfo data = ctx.tensor(0);
  requireBroadcastsTo(ctx, shape, data.shape, blame.with(0));
  ctx.result({std::move(shape), data.dtype});
}

void relateCollapseTo(OpContext& ctx) {
  if (ctx.isNone("shape")) return resultCollapsedTo(ctx, integerValues(ctx, 1), onArg(1));
  resultCollapsedTo(ctx, shapeAttr(ctx, "shape"), onAttr("shape"));
}

void relateCollapseLike(OpContext& ctx) {
  ctx.requireSameDtype(1, 0);
  resultCollapsedTo(ctx, ctx.tensor(1).shape, onArg(1));
}

void lowerCollapse(Lowering& k) {
  const Buffer& data = k.arg(0);
  const int dropped = data.rank() - k.output().rank();
  Index extents = withInserted(k.output().shape, 0, 1, dropped);
  for (int axis = 0; axis < data.rank(); ++axis)
    extents[axis] = select(extents[axis] == 1, data.dim(axis), 1);
  k.define([&](const Index& at) {
    return sum(extents, [&](Index source) {
      for (size_t axis = 0; axis < at.size(); ++axis) {
        if (!k.output().shape[axis].is(1)) source[dropped + axis] = source[dropped + axis] + at[axis];
      }
      return data.at(source);
    });
  });
}

void resultTiled(OpContext& ctx, Index repeats) {
  const TensorInfo data = ctx.tensor(0);
  const size_t rank = std::max(data.shape.size(), repeats.size());
  repeats = withInserted(repeats, 0, 1, rank - repeats.size());
  Index shape = withInserted(data.shape, 0, 1, rank - data.rank());
  for (size_t axis = 0; axis < rank; ++axis) shape[axis] = shape[axis] * repeats[axis];
  ctx.result({shape, data.dtype});
}

void relateTile(OpContext& ctx) {
  const Index repeats = loop::toIndex(ctx.integers("reps"));
  for (const Scalar& count : repeats) {
    ctx.require(count > 0, Fault::InvalidAttribute, onAttr("reps"), "`reps` holds {}, which is not positive",
                count);
  }
  resultTiled(ctx, repeats);
}

void lowerTile(Lowering& k) {
  const Buffer& data = k.arg(0);
  k.define([&](const Index& at) {
    Index source = entriesFrom(at, at.size() - data.rank());
    for (int axis = 0; axis < data.rank(); ++axis) {
      if (!same(data.dim(axis), k.output().dim(axis - data.rank())))
        source[axis] = source[axis] % data.dim(axis);
    }
    return data.at(source);
  });
}

void relateRepeat(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const int64_t count = ctx.integer("repeats");
  ctx.require(count > 0, Fault::InvalidAttribute, onAttr("repeats"), "`repeats` is {}, but must be positive",
              count);
  if (ctx.isNone("axis")) return ctx.result({{data.size() * count}, data.dtype});
  const int axis = ctx.axis("axis", data.rank());
  ctx.result({withEntry(data.shape, axis, data.dim(axis) * count), data.dtype});
}

void lowerRepeat(Lowering& k) {
  const int axis = k.axis("axis", k.output().rank());
  k.define(
      [&](const Index& at) { return k.arg(0).at(withEntry(at, axis, at[axis] / k.integer("repeats"))); });
}

/// The axis of the grid that a field of `meshgrid` runs along.
size_t gridAxis(const OpContext& ctx, size_t field, size_t count) {
  return ctx.text("indexing") == "xy" && count > 1 && field < 2 ? 1 - field : field;
}

void relateMeshgrid(OpContext& ctx) {
  const std::vector<TensorInfo> fields = sameTypedFields(ctx, 0);
  Index shape(fields.size());
  for (int i = 0; i < fields.size(); ++i) {
    if (fields[i].rank() > 1) {
      ctx.fail(Fault::RankMismatch, onArg(0, i), "field {} must be a scalar or a vector, but has shape {}", i,
               shapeText(fields[i].shape));
    }
    shape[gridAxis(ctx, i, fields.size())] = fields[i].size();
  }
  ctx.results(std::vector(fields.size(), TensorInfo{shape, fields[0].dtype}));
}

void lowerMeshgrid(Lowering& k) {
  const std::vector<Buffer> fields = k.args(0);
  for (size_t i = 0; i < fields.size(); ++i) {
    k.define([&](const Index& at) { return fields[i].broadcastAt({at[gridAxis(k, i, fields.size())]}); });
  }
}

void addBroadcasts(OperatorSet& operators) {
  const AttrSpec unusedDtype{"dtype", AttrKind::DType, "", "Unused: the result has the dtype of `data`."};
  operators.add({
      .name = "broadcast_to",
      .doc = "Stretches a tensor to a shape, as NumPy's broadcasting does.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.InitOpAttrs",
      .attrs = {{"shape", AttrKind::Ints, kRequired,
                 "The extents of the result. -1 keeps that of `data`, which TVM does not read."},
                unusedDtype},
      .fusion = Fusion::Broadcast,
      .role = FusionRole::Rearrangement,
      .relate = relateBroadcast,
      .lower = lowerBroadcast,
  });
  operators.add({
      .name = "dyn.broadcast_to",
      .doc = "`broadcast_to` a shape that is computed at run time.",
      .args = {kAnyTensor, {"shape", "Vector of the result's extents."}},
      .attrsClass = "relay.attrs.InitOpAttrs",
      .attrs = {{"shape", AttrKind::Ints, kNone, "Unused: the argument gives the shape."}, unusedDtype},
      .fusion = Fusion::Injective,
      .relate = [](OpContext& ctx) { resultStretchedTo(ctx, integerValues(ctx, 1), onArg(1)); },
      .lower = lowerBroadcast,
  });
  operators.add({
      .name = "broadcast_to_like",
      .doc = "`broadcast_to` the shape of another tensor.",
      .args = {kAnyTensor, {"broadcast_type", "Tensor of the result's type, whose values are not used."}},
      .fusion = Fusion::Broadcast,
      .relate = relateBroadcastLike,
      .lower = lowerBroadcast,
  });
  operators.add({
      .name = "collapse_sum_to",
      .doc = "Sums over the axes that broadcasting from a smaller shape would add or stretch.",
      .args = {kAnyTensor, {"shape", "Vector of the result's extents."}},
      .attrsClass = "relay.attrs.InitOpAttrs",
      .attrs = {{"shape", AttrKind::Ints, kNone, "The extents of the result, if they are known."},
                unusedDtype},
      .fusion = Fusion::Reduction,
      .relate = relateCollapseTo,
      .lower = lowerCollapse,
  });
  operators.add({
      .name = "collapse_sum_like",
      .doc = "`collapse_sum_to` the shape of another tensor; the gradient of broadcasting.",
      .args = {kAnyTensor, {"collapse_type", "Tensor of the result's type, whose values are not used."}},
      .fusion = Fusion::Reduction,
      .relate = relateCollapseLike,
      .lower = lowerCollapse,
  });
}

}  // namespace

void add_repeat_ops(OperatorSet& operators) {
  addBroadcasts(operators);
  operators.add({
      .name = "tile",
      .doc = "Repeats the whole tensor along each axis.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.TileAttrs",
      .attrs = {{"reps", AttrKind::Ints, kRequired, "How many copies to make on each of the last axes."}},
      .fusion = Fusion::Injective,
      .relate = relateTile,
      .lower = lowerTile,
  });
  operators.add({
      .name = "dyn.tile",
      .doc = "`tile` with counts that are computed at run time.",
      .args = {kAnyTensor, {"reps", "Vector of how many copies to make on each of the last axes."}},
      .attrsClass = "relay.attrs.TileAttrs",
      .attrs = {{"reps", AttrKind::Ints, kNone, "Unused: the argument gives the counts."}},
      .fusion = Fusion::Injective,
      .relate = [](OpContext& ctx) { resultTiled(ctx, integerValues(ctx, 1)); },
      .lower = lowerTile,
  });
  operators.add({
      .name = "repeat",
      .doc = "Repeats each element along an axis.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.RepeatAttrs",
      .attrs = {{"repeats", AttrKind::Int, kRequired, "How many times each element appears."},
                {"axis", AttrKind::Int, kNone, "The axis that grows; `None` flattens the tensor first."}},
      .fusion = Fusion::Injective,
      .relate = relateRepeat,
      .lower = lowerRepeat,
  });
  operators.add({
      .name = "meshgrid",
      .doc = "Spreads each of several vectors over the grid that they span together.",
      .args = {{"data", "Tuple of vectors or scalars of one dtype."}},
      .attrsClass = "relay.attrs.MeshgridAttrs",
      .attrs = {{"indexing",
                 AttrKind::String,
                 "ij",
                 "With `xy`, the first two axes of the grid swap.",
                 {"ij", "xy"}}},
      .fusion = Fusion::Injective,
      .relate = relateMeshgrid,
      .lower = lowerMeshgrid,
  });
}

}  // namespace baton::ops
