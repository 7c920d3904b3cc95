// Writing elements at positions that a tensor gives.
#include "core/loop/compensated_sum.h"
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

/// A copy of the first argument that takes updates, and then becomes the result.
class Updated {
 public:
  /// `mostUpdates` is how many updates one element may get.
  Updated(Lowering& k, std::string_view mode, const Scalar& mostUpdates) : k_(k), mode_(mode) {
    const Buffer& data = k.arg(0);
    // A total of 16-bit floats would stop growing.
    const DType dtype = mode == "add" ? sumType(data.dtype()) : data.dtype();
    values_ = k.compute(data.shape(), [&](const Index& at) { return cast(dtype, data.at(at)); }, "out");
    if (mode == "add" && loop::mayBeLongSum(dtype, mostUpdates))
      lost_ = k.compute(data.shape(), [&](const Index&) { return Scalar::ofReal(dtype, 0); }, "lost");
  }

  void update(const Index& at, const Scalar& value) {
    const Scalar lost = lost_ ? k_.let(errorOf(at, value), "lost") : Scalar();
    apply(at, value);
    if (lost_) k_.store(lost_, at, lost);
  }

  /// Updates each element whose index starts with `slice`. A schedule vectorises only loops that hold a
  /// single store.
  void updateSlice(const Index& slice, loop::IndexFn value) {
    const Index shape = entriesFrom(values_.shape(), slice.size());
    if (shape.empty()) return update(slice, value({}));
    const auto error = [&](const Index& within) {
      return errorOf(concatenated(slice, within), value(within));
    };
    const Buffer errors = lost_ ? k_.compute(shape, error, "errors") : Buffer();
    k_.forEach(shape, [&](const Index& within) { apply(concatenated(slice, within), value(within)); });
    if (!lost_) return;
    k_.forEach(shape,
               [&](const Index& within) { k_.store(lost_, concatenated(slice, within), errors.at(within)); });
  }

  void finish() {
    if (values_.dtype() == k_.output().dtype) return k_.yield(values_);
    defineCopy(k_, values_);
  }

 private:
  Scalar operand(const Index& at, const Scalar& value) const {
    return lost_ ? cast(values_.dtype(), value) + lost_.at(at) : cast(values_.dtype(), value);
  }
  Scalar errorOf(const Index& at, const Scalar& value) const {
    return additionError(values_.at(at), operand(at, value));
  }
  void apply(const Index& at, const Scalar& value) {
    k_.store(values_, at, combined(mode_, values_.at(at), operand(at, value)));
  }

  Lowering& k_;
  std::string_view mode_;
  Buffer values_;
  /// What rounding has taken from each total; null unless those may be long sums.
  Buffer lost_;
};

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
  const Buffer &data = k.arg(0), &indices = k.arg(1), &updates = k.arg(2);
  const int axis = k.axis("axis", data.rank());
  Updated result(k, mode, indices.dim(axis));
  // Only updates that differ in nothing but their place on `axis` can meet.
  k.forEach(entries(indices.shape(), 0, axis), [&](const Index& outer) {
    k.loop(indices.dim(axis), [&](const Scalar& i) {
      k.forEach(entriesFrom(indices.shape(), axis + 1), [&](const Index& inner) {
        const Index at = withInserted(concatenated(outer, inner), axis, i);
        const Index target = withEntry(at, axis, k.let(checkedPosition(k, indices.at(at), data.dim(axis))));
        result.update(target, updates.at(at));
      });
    });
  });
  result.finish();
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
  const Buffer &data = k.arg(0), &indices = k.arg(1), &updates = k.arg(2);
  const Index picks = entriesFrom(indices.shape(), 1);
  Updated result(k, k.text("mode"), product(picks));
  const int count = static_cast<int>(indices.dim(0).integer());
  k.nest(picks, [&](const Index& pick) {
    Index slice;
    for (int axis = 0; axis < count; ++axis) {
      slice.push_back(k.let(checkedPosition(k, indices.at(withInserted(pick, 0, axis)), data.dim(axis))));
    }
    result.updateSlice(slice, [&](const Index& within) { return updates.at(concatenated(pick, within)); });
  });
  result.finish();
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
