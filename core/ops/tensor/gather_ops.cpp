// Reading elements at positions that a tensor gives.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

/// Requires that an axis of `indices` runs along one of `data`.
void requirePaired(OpContext& ctx, const TensorInfo& data, int axis, const TensorInfo& indices,
                   int indicesAxis) {
  ctx.require(data.dim(axis) == indices.dim(indicesAxis), Fault::ShapeMismatch, onArg(1).with(0),
              "axis {} of `indices` {} must have the extent of axis {} of `data` {}", indicesAxis,
              shapeText(indices.shape), axis, shapeText(data.shape));
}

int batchAxisCount(OpContext& ctx, int indicesRank, int most) {
  const int64_t written = ctx.integer("batch_dims"), count = written < 0 ? written + indicesRank : written;
  if (count >= 0 && count <= most) return static_cast<int>(count);
  ctx.fail(Fault::InvalidAttribute, onAttr("batch_dims").with(0).with(1),
           "`batch_dims` is {}, but these arguments allow from 0 to {}", written, most);
}

void relateTake(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), indices = ctx.tensor(1);
  ctx.requireInteger(1);
  if (ctx.isNone("axis")) {
    requirePickable(ctx, data.size(), indices.size());
    return ctx.result({indices.shape, data.dtype});
  }
  const int axis = ctx.axis("axis", data.rank());
  const int batch = batchAxisCount(ctx, indices.rank(), std::min(axis, indices.rank()));
  for (int i = 0; i < batch; ++i) requirePaired(ctx, data, i, indices, i);
  const Index front = concatenated(entries(data.shape, 0, axis), entriesFrom(indices.shape, batch));
  const Index shape = concatenated(front, entriesFrom(data.shape, axis + 1));
  requirePickable(ctx, data.dim(axis), product(shape));
  ctx.result({shape, data.dtype});
}

Scalar takenPosition(const Lowering& k, const Scalar& index, const Scalar& extent) {
  if (k.text("mode") == "fast") return checkedPosition(k, index, extent);
  const DType wide = index.dtype() == kUInt64 ? kUInt64 : kInt64;
  if (k.text("mode") == "wrap") return floorMod(cast(wide, index), cast(wide, extent));
  return clamp(cast(wide, index), 0, cast(wide, extent - 1));
}

void lowerTake(Lowering& k) {
  const Buffer &data = k.arg(0), &indices = k.arg(1);
  if (k.isNone("axis")) {
    k.define([&](const Index& at) { return data(takenPosition(k, indices.at(at), data.size())); });
    return;
  }
  const int axis = k.axis("axis", data.rank()), batch = batchAxisCount(k, indices.rank(), axis);
  const int after = axis + indices.rank() - batch;
  k.define([&](const Index& at) {
    const Scalar index = indices.at(concatenated(entries(at, 0, batch), entries(at, axis, after)));
    const Index others = concatenated(entries(at, 0, axis), entriesFrom(at, after));
    return data.at(withInserted(others, axis, takenPosition(k, index, data.dim(axis))));
  });
}

void relateGather(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), indices = ctx.tensorOfRank(1, data.rank());
  ctx.requireInteger(1);
  const int axis = ctx.axis("axis", data.rank());
  for (int i = 0; i < data.rank(); ++i) {
    if (i != axis) requirePaired(ctx, data, i, indices, i);
  }
  requirePickable(ctx, data.dim(axis), indices.size());
  ctx.result({indices.shape, data.dtype});
}

void lowerGather(Lowering& k) {
  const Buffer &data = k.arg(0), &indices = k.arg(1);
  const int axis = k.axis("axis", data.rank());
  k.define([&](const Index& at) {
    return data.at(withEntry(at, axis, checkedPosition(k, indices.at(at), data.dim(axis))));
  });
}

/// How many axes of `data` each index of `gather_nd` has a position for.
int indexedAxisCount(OpContext& ctx, const TensorInfo& indices, int most) {
  const Scalar count =
      indices.dim(0).isConstant() || ctx.isNone("index_rank") ? indices.dim(0) : ctx.integer("index_rank");
  if (!count.isConstant()) {
    ctx.fail(Fault::ShapeMismatch, onArg(1).helping("give that extent as `index_rank`"),
             "the first extent of `indices` decides the result's rank, so it cannot be `?`");
  }
  ctx.require(count == indices.dim(0) && inRange(count, most + 1), Fault::RankMismatch, onArg(1).with(0),
              "`indices` of shape {} gives positions on {} axes, but `data` has {} to index",
              shapeText(indices.shape), count, most);
  return static_cast<int>(count.integer());
}

void relateGatherNd(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), indices = ctx.tensorOfRankAtLeast(1, 1);
  const int batch = batchAxisCount(ctx, indices.rank(), std::min(data.rank(), indices.rank() - 1));
  const int after = batch + indexedAxisCount(ctx, indices, data.rank() - batch);
  for (int i = 0; i < batch; ++i) requirePaired(ctx, data, i, indices, i + 1);
  const Index shape = concatenated(entriesFrom(indices.shape, 1), entriesFrom(data.shape, after));
  requirePickable(ctx, product(entries(data.shape, batch, after)), product(shape));
  ctx.result({shape, data.dtype});
}

void lowerGatherNd(Lowering& k) {
  const Buffer &data = k.arg(0), &indices = k.arg(1);
  const int picks = indices.rank() - 1, batch = batchAxisCount(k, indices.rank(), picks);
  const int count = data.rank() - batch - (k.output().rank() - picks);
  k.define([&](const Index& at) {
    Index source = entries(at, 0, batch);
    for (int i = 0; i < count; ++i) {
      const Scalar index = indices.at(withInserted(entries(at, 0, picks), 0, i));
      source.push_back(checkedPosition(k, index, data.dim(batch + i)));
    }
    return data.at(concatenated(source, entriesFrom(at, picks)));
  });
}

void relateAdvancedIndex(OpContext& ctx) {
  const std::vector<TensorInfo> fields = ctx.tensors(0);
  if (fields.size() < 2 || fields.size() - 1 > fields[0].rank()) {
    ctx.fail(Fault::InvalidArgument, onArg(0),
             "the tuple must hold a tensor, then indices for at least one of its axes and at most all");
  }
  const TensorInfo& data = fields[0];
  Index picks;
  for (int i = 1; i < fields.size(); ++i) {
    if (!fields[i].dtype.isInteger()) {
      ctx.fail(Fault::DtypeMismatch, onArg(0, i), "field {} must hold integers, but is {}", i,
               fields[i].dtype);
    }
    picks = ctx.broadcast(picks, fields[i].shape, 0, 0);
  }
  const Index shape = concatenated(picks, entriesFrom(data.shape, fields.size() - 1));
  requirePickable(ctx, product(entries(data.shape, 0, fields.size() - 1)), product(shape));
  ctx.result({shape, data.dtype});
}

void lowerAdvancedIndex(Lowering& k) {
  const std::vector<Buffer> fields = k.args(0);
  const Buffer& data = fields[0];
  const int count = static_cast<int>(fields.size()) - 1, picks = k.output().rank() - (data.rank() - count);
  k.define([&](const Index& at) {
    Index source;
    for (int i = 0; i < count; ++i) {
      source.push_back(checkedPosition(k, fields[i + 1].broadcastAt(entries(at, 0, picks)), data.dim(i)));
    }
    return data.at(concatenated(source, entriesFrom(at, picks)));
  });
}

}  // namespace

void add_gather_ops(OperatorSet& operators) {
  const AttrSpec batch{"batch_dims", AttrKind::Int, 0,
                       "How many leading axes of `data` have indices of their own."};
  operators.add({
      .name = "take",
      .doc = "Picks whole slices along an axis, which the axes of `indices` replace.",
      .args = {kAnyTensor, {"indices", "Integer positions on `axis`."}},
      .attrsClass = "relay.attrs.TakeAttrs",
      .attrs =
          {batch,
           {"axis", AttrKind::Int, kNone,
            "The axis to pick along; `None` picks from all the elements in order."},
           {"mode",
            AttrKind::String,
            "clip",
            "What an index outside the axis does. `clip` takes the nearest end, so -1 reads element 0; "
            "`wrap` "
            "goes round; with `fast`, negative ones count from the end and any other is a run-time error.",
            {"clip", "wrap", "fast"}}},
      .fusion = Fusion::Injective,
      .relate = relateTake,
      .lower = lowerTake,
  });
  operators.add({
      .name = "gather",
      .doc = "Picks one element along an axis for each element of `indices`.",
      .args = {kAnyTensor,
               {"indices", "Integer positions on `axis`; the other extents are those of `data`."}},
      .attrsClass = "relay.attrs.GatherAttrs",
      .attrs = {{"axis", AttrKind::Int, kRequired, "The axis to pick along; negative counts from the end."}},
      .fusion = Fusion::Injective,
      .relate = relateGather,
      .lower = lowerGather,
  });
  operators.add({
      .name = "gather_nd",
      .doc = "Picks elements or slices by their positions on several axes.",
      .args = {kAnyTensor, {"indices", "Positions; `indices[i]` holds those for the i-th indexed axis."}},
      .attrsClass = "relay.attrs.GatherNDAttrs",
      .attrs = {batch,
                {"index_rank", AttrKind::Int, kNone, "The first extent of `indices`, where that is `?`."}},
      .fusion = Fusion::Injective,
      .relate = relateGatherNd,
      .lower = lowerGatherNd,
  });
  operators.add({
      .name = "adv_index",
      .doc = "Indexes the leading axes with integer tensors, as NumPy's `data[i, j]` does.",
      .args = {{"inputs",
                "Tuple of the tensor, then one tensor of positions for each indexed axis. These broadcast."}},
      .fusion = Fusion::Injective,
      .relate = relateAdvancedIndex,
      .lower = lowerAdvancedIndex,
  });
}

}  // namespace baton::ops
