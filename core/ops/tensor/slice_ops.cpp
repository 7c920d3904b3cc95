// Reading and replacing evenly spaced runs of elements.
#include <limits>

#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

/// Beyond any extent, and small enough that sums of positions do not overflow.
constexpr int64_t kFar = int64_t{1} << 61;

/// The positions that a slice takes on one axis.
struct Run {
  Scalar first;
  Scalar step;
  Scalar count;
  /// The end lies before the start, so the run is empty.
  Scalar backwards;
};
using Runs = std::vector<Run>;

Runs wholeAxes(const Index& shape) {
  Runs runs;
  for (const Scalar& extent : shape) runs.push_back({0, 1, extent, false});
  return runs;
}

Scalar bounded(const Scalar& value) { return clamp(value, -kFar, kFar); }

/// Exporters write the highest int32 for the end of an axis whose extent is open.
bool meansTheEnd(const Scalar& position, const Scalar& extent) {
  return !extent.isConstant() && position.known() >= std::numeric_limits<int32_t>::max();
}

/// Python's `begin:end:step`.
Run runBetween(const Scalar& extent, const Scalar& begin, const Scalar& end, const Scalar& wantedStep) {
  const Scalar step = bounded(wantedStep), falls = step < 0;
  const Scalar from = fromEnd(bounded(begin), extent), to = fromEnd(bounded(end), extent);
  const Scalar lowest = select(falls, -1, 0), highest = select(falls, extent - 1, extent);
  const auto held = [&](const Scalar& position) { return clamp(position, lowest, highest); };
  const Scalar first = from.is(0) && falls.is(0) ? from : held(from);
  // Each end is held on its outer side only, which gives the same count by a shorter formula.
  const Scalar distance =
      select(falls, min(from, highest) - max(to, lowest), min(to, highest) - max(from, lowest));
  const Scalar isBackwards = select(falls, first < held(to), held(to) < first);
  return {first, step, ceilDiv(max(distance, 0), abs(step)), isBackwards};
}

Run sliceRun(const OpContext& ctx, const Scalar& extent, const Scalar& begin, const Scalar& end,
             const Scalar& step) {
  if (ctx.text("slice_mode") != "size") return runBetween(extent, begin, end, step);
  const Scalar first = max(fromEnd(bounded(begin), extent), 0);
  return runBetween(extent, first, select(end < 0, kFar, first + bounded(end)), 1);
}

/// A list whose entries may be `None` or missing.
class Bounds {
 public:
  Bounds(OpContext& ctx, std::string_view attr, size_t most, bool exactly) : items_(ctx.attr(attr).items()) {
    const AttrValue& given = ctx.attr(attr);
    if (given.kind() == AttrValue::Kind::Opaque) throw RelationPending();
    bool valid = given.kind() == AttrValue::Kind::List;
    for (const AttrValue& item : items_)
      valid = valid && (item.isNone() || item.kind() == AttrValue::Kind::Int);
    if (!valid)
      ctx.fail(Fault::InvalidAttribute, onAttr(attr), "`{}` must be a list of integers, not `{}`", attr,
               given);
    if (items_.size() == most || (items_.size() < most && !exactly)) return;
    ctx.fail(Fault::InvalidAttribute, onAttr(attr).with(0), "`{}` has length {}, but {} {}", attr,
             items_.size(), exactly ? "`axes` has length" : "`data` has rank", most);
  }

  int64_t at(size_t position, int64_t otherwise) const {
    return position < items_.size() && !items_[position].isNone() ? items_[position].integer() : otherwise;
  }

 private:
  std::span<const AttrValue> items_;
};

Runs staticRuns(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const bool named = !ctx.isNone("axes"), bySize = ctx.text("slice_mode") == "size";
  const std::vector<int> axes = ctx.axes("axes", data.rank());
  const size_t count = named ? axes.size() : data.rank();
  const Bounds begin(ctx, "begin", count, named), end(ctx, "end", count, named);
  const Bounds strides(ctx, "strides", count, /*exactly=*/false);
  Runs runs = wholeAxes(data.shape);
  for (size_t i = 0; i < count; ++i) {
    const size_t axis = named ? axes[i] : i;
    const int64_t step = bySize ? 1 : strides.at(i, 1);
    if (step == 0) ctx.fail(Fault::InvalidAttribute, onAttr("strides"), "a stride cannot be 0");
    // Relay stops a falling slice that has no end before element 0, where Python includes it.
    const int64_t first = begin.at(i, step > 0 ? 0 : kFar), last = end.at(i, step > 0 ? kFar : 0);
    const bool reachesEnd = meansTheEnd(last, data.dim(axis));
    if (first == 0 && step == 1 && reachesEnd) continue;
    runs[axis] = sliceRun(ctx, data.dim(axis), first, reachesEnd ? kFar : last, step);
    if (!runs[axis].backwards.is(1)) continue;
    ctx.fail(Fault::InvalidAttribute,
             onAttr("end").with(0).helping("swap `begin` and `end`, or change the stride's sign"),
             "steps of {} do not lead from {} to {} on axis {} of {}", step, first, last, axis,
             shapeText(data.shape));
  }
  return runs;
}

/// The values of a `begin`, `end` or `strides` argument.
Index boundValues(OpContext& ctx, int arg, int rank) {
  ctx.tensorOfRank(arg, 1);
  Index values = integerValues(ctx, arg);
  if (values.size() <= rank) return values;
  ctx.fail(Fault::ShapeMismatch, onArg(arg).with(0), "`{}` has length {}, but `data` has rank {}",
           ctx.op().args[arg].name, values.size(), rank);
}

/// The slice that the three arguments from `firstArg` on describe.
Runs dynamicRuns(OpContext& ctx, int firstArg) {
  const TensorInfo data = ctx.tensor(0);
  const Index begin = boundValues(ctx, firstArg, data.rank()),
              end = boundValues(ctx, firstArg + 1, data.rank());
  const Index strides = boundValues(ctx, firstArg + 2, data.rank());
  Runs runs = wholeAxes(data.shape);
  for (size_t i = 0; i < std::max({begin.size(), end.size(), strides.size()}); ++i) {
    const Scalar step = i < strides.size() ? strides[i] : 1, far = select(step < 0, -kFar, kFar);
    ctx.require(step != 0, Fault::InvalidArgument, onArg(firstArg + 2), "a stride cannot be 0");
    Scalar last = i < end.size() ? end[i] : far;
    if (meansTheEnd(last, data.dim(i))) last = kFar;
    runs[i] = sliceRun(ctx, data.dim(i), i < begin.size() ? begin[i] : -far, last, step);
  }
  return runs;
}

Runs dynamicSliceRuns(OpContext& ctx) { return dynamicRuns(ctx, 1); }

Index countsOf(const Runs& runs) {
  Index counts;
  for (const Run& run : runs) counts.push_back(run.count);
  return counts;
}

Index positionIn(const Runs& runs, const Index& at) {
  Index index;
  for (size_t axis = 0; axis < at.size(); ++axis)
    index.push_back(at[axis] * runs[axis].step + runs[axis].first);
  return index;
}

template <Runs (*RunsOf)(OpContext&)>
void relateSlice(OpContext& ctx) {
  ctx.result({countsOf(RunsOf(ctx)), ctx.tensor(0).dtype});
}

template <Runs (*RunsOf)(OpContext&)>
void lowerSlice(Lowering& k) {
  Runs runs = RunsOf(k);
  for (Run& run : runs) run = {k.let(run.first, "first"), k.let(run.step, "step")};
  k.define([&](const Index& at) { return k.arg(0).at(positionIn(runs, at)); });
}

void relateStridedSet(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), values = ctx.tensorOfRank(1, data.rank());
  ctx.requireSameDtype(1, 0);
  const Index counts = countsOf(dynamicRuns(ctx, 2));
  for (int axis = 0; axis < data.rank(); ++axis) {
    ctx.require(counts[axis] <= values.dim(axis), Fault::ShapeMismatch, onArg(1).with(0),
                "`v` of shape {} is shorter than the slice on axis {}", shapeText(values.shape), axis);
  }
  ctx.result(data);
}

void lowerStridedSet(Lowering& k) {
  const Runs runs = dynamicRuns(k, 2);
  const Buffer result = defineCopy(k, k.arg(0));
  k.forEach(countsOf(runs), [&](const Index& at) { k.store(result, positionIn(runs, at), k.arg(1).at(at)); });
}

void relateSliceLike(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), like = ctx.tensor(1);
  std::vector<int> axes = ctx.axes("axes", data.rank());
  if (ctx.isNone("axes")) {
    for (int axis = 0; axis < std::min(data.rank(), like.rank()); ++axis) axes.push_back(axis);
  }
  Index shape = data.shape;
  for (const int axis : axes) {
    if (axis >= like.rank()) {
      ctx.fail(Fault::AxisOutOfRange, onAttr("axes").with(1), "`shape_like` of shape {} has no axis {}",
               shapeText(like.shape), axis);
    }
    ctx.require(like.dim(axis) <= data.dim(axis), Fault::ShapeMismatch, onArg(1).with(0),
                "`shape_like` {} is longer than `data` {} on axis {}", shapeText(like.shape),
                shapeText(data.shape), axis);
    shape[axis] = like.dim(axis);
  }
  ctx.result({shape, data.dtype});
}

void relateSlidingWindow(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const int first = ctx.axis("axis", data.rank());
  const Index window = shapeAttr(ctx, "window_shape"), strides = shapeAttr(ctx, "strides");
  for (const char* attr : {"window_shape", "strides"}) {
    ctx.require(ctx.integers(attr).size() == data.rank() - first, Fault::InvalidAttribute,
                onAttr(attr).with(0), "`{}` must have one entry for each of the {} axes from `axis` on", attr,
                data.rank() - first);
    ctx.require(product(shapeAttr(ctx, attr)) != 0, Fault::InvalidAttribute, onAttr(attr),
                "`{}` cannot hold 0", attr);
  }
  Index shape = data.shape;
  for (size_t i = 0; i < window.size(); ++i) {
    const Scalar& extent = data.shape[first + i];
    ctx.require(window[i] <= extent, Fault::ShapeMismatch, onAttr("window_shape").with(0),
                "a window of {} does not fit in an axis of extent {}", window[i], extent);
    shape[first + i] = floorDiv(extent - window[i], strides[i]) + 1;
  }
  ctx.result({concatenated(shape, window), data.dtype});
}

void lowerSlidingWindow(Lowering& k) {
  const int rank = k.arg(0).rank(), first = k.axis("axis", rank);
  const std::vector<int64_t> strides = k.integers("strides");
  k.define([&](const Index& at) {
    Index source = entries(at, 0, rank);
    for (size_t i = 0; i < strides.size(); ++i) source[first + i] = at[first + i] * strides[i] + at[rank + i];
    return k.arg(0).at(source);
  });
}

}  // namespace

void add_slice_ops(OperatorSet& operators) {
  const AttrSpec mode{"slice_mode",
                      AttrKind::String,
                      "end",
                      "With `size`, `end` holds lengths, -1 meaning the rest, and the strides are 1.",
                      {"end", "size"}};
  const ArgSpec begin{"begin", "Vector of the first position on each leading axis."};
  const ArgSpec end{"end", "Vector of the position to stop before on each."};
  const ArgSpec strides{"strides", "Vector of the step on each; negative goes backwards."};
  const auto unused = [](std::string_view name) {
    return AttrSpec{name, AttrKind::Ints, kNone, "Unused: the arguments give the slice."};
  };
  operators.add({
      .name = "strided_slice",
      .doc = "Takes evenly spaced elements, as Python's `begin:end:stride` does on each axis.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.StridedSliceAttrs",
      .attrs = {{"begin", AttrKind::Any, kRequired,
                 "The first position on each axis; negative counts from the end."},
                {"end", AttrKind::Any, kRequired,
                 "The position to stop before; one beyond the axis is its end."},
                {"strides", AttrKind::Any, AttrValue::list({}),
                 "The step on each axis, 1 where left out; negative goes backwards."},
                mode,
                {"axes", AttrKind::Ints, kNone,
                 "The axes that the lists are for; `None` means the leading ones."}},
      .fusion = Fusion::Injective,
      .role = FusionRole::Rearrangement,
      .relate = relateSlice<staticRuns>,
      .lower = lowerSlice<staticRuns>,
  });
  operators.add({
      .name = "dyn.strided_slice",
      .doc = "`strided_slice` between positions that are computed at run time.",
      .args = {kAnyTensor, begin, end, strides},
      .attrsClass = "relay.attrs.StridedSliceAttrs",
      .attrs = {unused("begin"), unused("end"), unused("strides"), mode, unused("axes")},
      .fusion = Fusion::Injective,
      .relate = relateSlice<dynamicSliceRuns>,
      .lower = lowerSlice<dynamicSliceRuns>,
  });
  operators.add({
      .name = "strided_set",
      .doc = "A copy of a tensor in which a strided slice is replaced.",
      .args = {kAnyTensor, {"v", "The new elements, in the shape of the slice."}, begin, end, strides},
      .relate = [](OpContext& ctx) { beyondTvm([&] { relateStridedSet(ctx); }); },
      .lower = lowerStridedSet,
  });
  operators.add({
      .name = "slice_like",
      .doc = "Cuts axes down to the extents of another tensor, keeping their starts.",
      .args = {kAnyTensor, {"shape_like", "Tensor of which only the shape is used."}},
      .attrsClass = "relay.attrs.SliceLikeAttrs",
      .attrs = {{"axes", AttrKind::Ints, kNone, "The axes to cut; `None` cuts all that both tensors have."}},
      .fusion = Fusion::Injective,
      .relate = relateSliceLike,
      .lower = [](Lowering& k) { defineCopy(k, k.arg(0)); },
  });
  operators.add({
      .name = "sliding_window",
      .doc = "Every placing of a window over the last axes. The window's own axes come last in the result.",
      .args = {{"data", "Tensor of rank 1 or more."}},
      .attrsClass = "relay.attrs.SlidingWindowAttrs",
      .attrs = {{"axis", AttrKind::Int, kRequired, "The first axis that the window moves along."},
                {"window_shape", AttrKind::Ints, kRequired,
                 "The window's extent on each axis from `axis` on."},
                {"strides", AttrKind::Ints, kRequired, "How far the window moves on each of those axes."}},
      .fusion = Fusion::Injective,
      .relate = [](OpContext& ctx) { beyondTvm([&] { relateSlidingWindow(ctx); }); },
      .lower = lowerSlidingWindow,
  });
}

}  // namespace baton::ops
