// Writing elements at positions that a tensor gives.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

Scalar combined(std::string_view mode, const Scalar& present, const Scalar& update) {
  if (mode == "add") return present + update;
  if (mode == "mul") return present * update;
  if (mode == "min") return min(present, update);
  if (mode == "max") return max(present, update);
  // Relay averages with each update in turn, so later ones weigh more.
  return mode == "mean" ? (present + update) / 2 : update;
}

void relateScatterElements(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const TensorInfo indices = ctx.tensorOfRank(1, data.rank()), updates = ctx.tensorOfRank(2, data.rank());
  ctx.requireSameDtype(2, 0);
  const int axis = ctx.axis("axis", data.rank());
  for (int i = 0; i < data.rank(); ++i) {
    ctx.require(i == axis || indices.dim(i) <= data.dim(i), Fault::ShapeMismatch, onArg(1).with(0),
                "`indices` {} is longer than `data` {} on axis {}", shapeText(indices.shape),
                shapeText(data.shape), i);
    ctx.require(indices.dim(i) <= updates.dim(i), Fault::ShapeMismatch, onArg(2).with(1),
                "`updates` {} is shorter than `indices` {} on axis {}", shapeText(updates.shape),
                shapeText(indices.shape), i);
  }
  requirePickable(ctx, data.dim(axis), indices.size());
  ctx.result(data);
}

void scatterElements(Lowering& k, std::string_view mode) {
  const Buffer &indices = k.arg(1), &updates = k.arg(2);
  const Buffer result = defineCopy(k, k.arg(0));
  const int axis = k.axis("axis", result.rank());
  // Only updates that differ in nothing but their place on `axis` can meet.
  k.forEach(entries(indices.shape(), 0, axis), [&](const Index& outer) {
    k.loop(indices.dim(axis), [&](const Scalar& i) {
      k.forEach(entriesFrom(indices.shape(), axis + 1), [&](const Index& inner) {
        const Index at = withInserted(concatenated(outer, inner), axis, i);
        const Index target = withEntry(at, axis, k.let(checkedPosition(k, indices.at(at), result.dim(axis))));
        k.store(result, target, combined(mode, result.at(target), updates.at(at)));
      });
    });
  });
}

void relateScatterNd(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), indices = ctx.tensorOfRankAtLeast(1, 1);
  ctx.requireInteger(1);
  const Scalar& count = indices.dim(0);
  if (!count.isConstant() || count.integer() > data.rank()) {
    ctx.fail(Fault::RankMismatch, onArg(1).with(0),
             "the first extent of `indices` is {}, but must be a number of axes of `data`, which has {}",
             count, data.rank());
  }
  const Index shape = concatenated(entriesFrom(indices.shape, 1), entriesFrom(data.shape, count.integer()));
  ctx.expect(2, {shape, data.dtype}, "one slice of `data` for each index", 1);
  requirePickable(ctx, product(entries(data.shape, 0, count.integer())), product(shape));
  ctx.result(data);
}

void lowerScatterNd(Lowering& k) {
  const Buffer &indices = k.arg(1), &updates = k.arg(2);
  const Buffer result = defineCopy(k, k.arg(0));
  const int count = static_cast<int>(indices.dim(0).integer());
  k.nest(entriesFrom(indices.shape(), 1), [&](const Index& pick) {
    Index slice;
    for (int axis = 0; axis < count; ++axis) {
      slice.push_back(k.let(checkedPosition(k, indices.at(withInserted(pick, 0, axis)), result.dim(axis))));
    }
    k.forEach(entriesFrom(result.shape(), count), [&](const Index& within) {
      const Index target = concatenated(slice, within);
      k.store(result, target,
              combined(k.text("mode"), result.at(target), updates.at(concatenated(pick, within))));
    });
  });
}

OpDef elementScatter(std::string_view name, std::string_view doc, std::string_view attrsClass,
                     void (*lower)(Lowering&)) {
  return {
      .name = name,
      .doc = doc,
      .args = {{"data", "The tensor to start from."},
               {"indices", "For each update, its position on `axis`; negative counts from the end."},
               {"updates", "The values to write, in the shape of `indices`."}},
      .attrsClass = attrsClass,
      .attrs = {{"axis", AttrKind::Int, 0, "The axis that `indices` refers to."}},
      .relate =
          [](OpContext& ctx) {
            ctx.requireInteger(1);
            beyondTvm([&] { relateScatterElements(ctx); });
          },
      .lower = lower,
  };
}

}  // namespace

void add_scatter_ops(OperatorSet& operators) {
  constexpr std::string_view kModeDoc =
      "How an update combines with what is there. With `update`, the last one wins.";
  OpDef elements = elementScatter(
      "scatter_elements", "A copy of a tensor with single elements updated along an axis.",
      "relay.attrs.ScatterElementsAttrs", [](Lowering& k) { scatterElements(k, k.text("reduction")); });
  elements.attrs.push_back(
      {"reduction", AttrKind::String, "update", kModeDoc, {"update", "add", "mul", "mean", "min", "max"}});
  operators.add(elements);
  operators.add(elementScatter("scatter", "What TVM up to 0.11 printed for `scatter_elements`.",
                               "relay.attrs.ScatterAttrs",
                               [](Lowering& k) { scatterElements(k, "update"); }));
  operators.add(elementScatter("scatter_add", "What TVM up to 0.11 printed for `scatter_elements` that adds.",
                               "relay.attrs.ScatterAddAttrs",
                               [](Lowering& k) { scatterElements(k, "add"); }));
  operators.add({
      .name = "scatter_nd",
      .doc = "A copy of a tensor with elements or slices updated by their positions on several axes.",
      .args = {{"data", "The tensor to start from."},
               {"indices", "Positions; `indices[i]` holds those for axis i."},
               {"updates", "One slice for each position."}},
      .attrsClass = "relay.attrs.ScatterNDAttrs",
      .attrs = {{"mode", AttrKind::String, "update", kModeDoc, {"update", "add", "mul", "min", "max"}}},
      .relate = relateScatterNd,
      .lower = lowerScatterNd,
  });
}

}  // namespace baton::ops
