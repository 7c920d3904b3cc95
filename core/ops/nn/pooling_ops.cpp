// Pooling: over sliding windows, over the whole image or to a given size, and the gradients of the first.
#include <algorithm>

#include "core/ops/attributes.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/nn/layout.h"
#include "core/ops/nn/pooling.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

/// Narrow integers are summed in a wider type, so that an average never wraps.
DType averagingType(DType dtype) {
  if (dtype.isFloat()) return workingFloat(dtype);
  return dtype.bits < 16 ? kInt32 : dtype == kUInt64 ? kUInt64 : kInt64;
}

Scalar average(const Index& extents, const Scalar& count, loop::IndexFn element) {
  const Scalar total = sum(extents, [&](const Index& r) {
    const Scalar value = element(r);
    return cast(averagingType(value.dtype()), value);
  });
  return total / cast(total.dtype(), count);
}

Scalar windowMaximum(const Pooling& pool, const Buffer& data, const Index& at) {
  return reduce(Opcode::Max, pool.taps,
                [&](const Index& r) { return pool.tap(data, at, r, lowestFinite(data.dtype())); });
}

/// Whether so many windows share each element along a spatial axis that it pays to fold that axis by itself.
bool overlapsMuch(const Pooling& pool, int i) {
  constexpr int64_t kMuch = 4;
  const int64_t windows = pool.out[pool.axes[i]].known().value_or(kMuch);
  const Index later(pool.taps.begin() + i + 1, pool.taps.end());
  return std::min(windows, pool.taps[i].integer() / pool.window.axes[i].stride) >= kMuch &&
         product(later).integer() >= kMuch;
}

/// Gives the pooling along one spatial axis alone, and leaves in `rest` the one that must follow it.
Pooling splitOff(Pooling& rest, int i) {
  const int axis = rest.axes[i];
  Pooling first{{{rest.window.axes[i]}}, {axis}, {rest.taps[i]}, rest.data, rest.data};
  first.out[axis] = rest.data[axis] = rest.out[axis];
  rest.window.axes[i] = {};
  rest.taps[i] = 1;
  return first;
}

void lowerSliding(Lowering& k, bool averages) {
  const Pooling whole = Pooling::check(k);
  Buffer data = k.arg(0);
  const DType totalType = averagingType(data.dtype());
  const auto fold = [&](const Pooling& pool, const Index& at) {
    if (!averages) return windowMaximum(pool, data, at);
    return sum(pool.taps, [&](const Index& r) { return cast(totalType, pool.tap(data, at, r, 0)); });
  };
  Pooling rest = whole;
  for (int i = 0; i < whole.window.rank(); ++i) {
    if (!overlapsMuch(rest, i)) continue;
    const Pooling first = splitOff(rest, i);
    data = k.compute(first.out, [&](const Index& at) { return fold(first, at); }, "folded");
  }
  k.define([&](const Index& at) {
    if (!averages) return fold(rest, at);
    return fold(rest, at) / cast(totalType, whole.divisor(at, k.flag("count_include_pad")));
  });
}

void relateAdaptive(OpContext& ctx, int rank) {
  const TensorInfo data = ctx.tensor(0);
  const std::vector<int> axes = spatialAxes(ctx, 0, rank);
  Index sizes =
      ctx.op().findAttr("output_size") ? loop::toIndex(integersFrom(ctx, "output_size", 1)) : Index{1};
  if (sizes.empty()) sizes = picked(data.shape, axes);
  if (sizes.size() == 1) sizes = Index(rank, sizes[0]);
  requireCount("output_size", sizes.size(), rank);
  ctx.result({withEntries(data.shape, axes, sizes), data.dtype});
}

void lowerAdaptive(Lowering& k, int rank, bool averages) {
  const Buffer& data = k.arg(0);
  const std::vector<int> axes = spatialAxes(k, 0, rank);
  k.define([&](const Index& at) {
    Index starts, lengths;
    for (const int axis : axes) {
      const Scalar &input = data.dim(axis), &output = k.output().dim(axis);
      const bool even = (input % output).is(0);
      starts.push_back(output.is(1) ? 0 : even ? at[axis] * (input / output) : at[axis] * input / output);
      lengths.push_back(even ? input / output : ceilDiv((at[axis] + 1) * input, output) - starts.back());
    }
    const auto element = [&](const Index& r) {
      Index source = at;
      for (int i = 0; i < rank; ++i) source[axes[i]] = starts[i] + r[i];
      return data.at(source);
    };
    return averages ? average(lengths, product(lengths), element) : reduce(Opcode::Max, lengths, element);
  });
}

void relateGradient(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(1);
  beyondTvm([&] {
    ctx.expect(0, {Pooling::check(ctx, 1).out, data.dtype}, "the shape of the pooling's result", 1);
  });
  ctx.result(data);
}

/// The row-major number of the first tap in each window that holds the window's maximum.
Buffer winningTaps(Lowering& k, const Pooling& pool, const Buffer& data) {
  const Buffer maxima =
      k.compute(pool.out, [&](const Index& at) { return windowMaximum(pool, data, at); }, "max");
  return k.compute(
      pool.out,
      [&](const Index& at) {
        return reduce(Opcode::Min, pool.taps, [&](const Index& r) {
          const Scalar value = pool.tap(data, at, r, loop::lowest(data.dtype()));
          return select(value == maxima.at(at) || isNan(value), r[0] * pool.taps[1] + r[1],
                        product(pool.taps));
        });
      },
      "winner");
}

void lowerGradient(Lowering& k, bool averages) {
  const Pooling pool = Pooling::check(k, 1);
  const Buffer& grad = k.arg(0);
  const Buffer winners = averages ? Buffer() : winningTaps(k, pool, k.arg(1));
  k.define([&](const Index& at) {
    const auto share = [&](const Index& output, const Index& tap) {
      const Index source = withEntries(at, pool.axes, output);
      const Scalar value = cast(sumType(grad.dtype()), grad.at(source));
      if (averages) return value / cast(value.dtype(), pool.divisor(source, k.flag("count_include_pad")));
      return select(winners.at(source) == tap[0] * pool.taps[1] + tap[1], value, 0);
    };
    return pool.window.sumOverReaders(picked(at, pool.axes), picked(pool.out, pool.axes), pool.taps, share);
  });
}

std::vector<AttrSpec> layoutSpecs(int rank) {
  return {layoutSpec(rank),
          {"out_layout", AttrKind::String, "", "A hint for layout conversion; the result keeps `layout`."}};
}

struct Kind {
  bool averages;
  std::string_view name;
  std::string_view className;
  std::string_view noun;
};

OpDef slidingPool(const Kind& kind, int rank) {
  return {
      .name = lasting("nn.{}_pool{}d", kind.name, rank),
      .doc = lasting("Takes the {} of each window that slides over a {}-D input.", kind.noun, rank),
      .args = {{"data", "Input, in `layout`."}},
      .attrsClass = lasting("relay.attrs.{}Pool{}DAttrs", kind.className, rank),
      .attrs = poolingSpecs(rank, kind.averages),
      .fusion = Fusion::Contraction,
      .role = FusionRole::Pooling,
      .relate = [](OpContext& ctx) { ctx.result({Pooling::check(ctx).out, ctx.tensor(0).dtype}); },
      .lower = [kind](Lowering& k) { lowerSliding(k, kind.averages); },
  };
}

OpDef adaptivePool(const Kind& kind, int rank) {
  return {
      .name = lasting("nn.adaptive_{}_pool{}d", kind.name, rank),
      .doc = lasting("Divides a {}-D input into a given number of regions, and takes the {} of each.", rank,
                     kind.noun),
      .args = {{"data", "Input, in `layout`."}},
      .attrsClass = lasting("relay.attrs.AdaptivePool{}DAttrs", rank),
      .attrs =
          joinedSpecs({{"output_size", AttrKind::Any, repeated(0, 0),
                        "Regions on each spatial axis, or one number for all; the input's size if empty."}},
                      layoutSpecs(rank)),
      .fusion = Fusion::Contraction,
      .relate = [rank](OpContext& ctx) { relateAdaptive(ctx, rank); },
      .lower = [kind, rank](Lowering& k) { lowerAdaptive(k, rank, kind.averages); },
  };
}

OpDef globalPool(const Kind& kind) {
  OpDef op = adaptivePool(kind, 2);
  op.name = lasting("nn.global_{}_pool2d", kind.name);
  op.doc = lasting("Takes the {} of each whole image, leaving a height and width of 1.", kind.noun);
  op.attrsClass = "relay.attrs.GlobalPool2DAttrs";
  op.attrs = layoutSpecs(2);
  return op;
}

OpDef poolGradient(const Kind& kind) {
  OpDef op = slidingPool(kind, 2);
  op.doc = lasting("Computes the gradient of the input of `{}`.", op.name);
  op.name = lasting("{}_grad", op.name);
  op.args = {{"out_grad", "Gradient of the pooling's result."}, {"data", "The pooling's input."}};
  op.relate = relateGradient;
  op.lower = [kind](Lowering& k) { lowerGradient(k, kind.averages); };
  return op;
}

}  // namespace

std::vector<int> spatialAxes(OpContext& ctx, int arg, int rank) {
  const Layout layout = layoutAttr(ctx, "layout");
  std::vector<int> axes;
  for (const char letter : spatialLetters(rank)) {
    if (layout.find(letter) < 0 || layout.factor(letter) != 1) {
      ctx.fail(Fault::InvalidLayout, onAttr("layout"),
               "`layout` is \"{}\", but must have the axis {}, unsplit", layout, letter);
    }
    axes.push_back(layout.find(letter));
  }
  ctx.tensorOfRankAtLeast(arg, *std::max_element(axes.begin(), axes.end()) + 1);
  beyondTvm([&] { requireLayout(ctx, arg, layout); });
  return axes;
}

Pooling Pooling::check(OpContext& ctx, int dataArg) {
  Pooling pool{.window = Window::of(ctx)};
  pool.axes = spatialAxes(ctx, dataArg, pool.window.rank());
  pool.taps = extentsAttr(ctx, "pool_size", pool.window.rank());
  pool.data = ctx.tensor(dataArg).shape;
  pool.out = withEntries(pool.data, pool.axes,
                         pool.window.outputExtents(ctx, picked(pool.data, pool.axes), pool.taps,
                                                   ctx.flag("ceil_mode"), dataArg));
  return pool;
}

Scalar Pooling::tap(const Buffer& input, const Index& at, const Index& offset, const Scalar& padding) const {
  bool inside = true;
  for (int i = 0; i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    inside &= axis.before == 0 && (axis.source(out[axes[i]] - 1, taps[i] - 1) < data[axes[i]]).is(1);
  }
  const Index source = withEntries(at, axes, window.sources(picked(at, axes), offset));
  return inside ? input.at(source) : input.atOr(source, padding);
}

Scalar Pooling::divisor(const Index& at, bool countPadding) const {
  Scalar count = 1;
  for (int i = 0; i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    // What `ceil_mode` adds past the padding is never counted.
    const Scalar end = data[axes[i]] + (countPadding ? axis.after : 0), start = axis.source(at[axes[i]], 0);
    const bool endsInside = (axis.source(out[axes[i]] - 1, taps[i] - 1) < end).is(1);
    const Scalar first = countPadding || axis.before == 0 ? 0 : max(ceilDiv(-start, axis.dilation), 0);
    const Scalar last = endsInside ? taps[i] : min(ceilDiv(end - start, axis.dilation), taps[i]);
    count = count * max(last - first, 1);
  }
  return count;
}

std::vector<AttrSpec> poolingSpecs(int rank, bool average) {
  std::vector<AttrSpec> specs = joinedSpecs(
      joinedSpecs({{"pool_size", AttrKind::Ints, kRequired, "Taps of the window on each spatial axis."}},
                  windowSpecs(rank)),
      layoutSpecs(rank));
  specs.push_back({"ceil_mode", AttrKind::Bool, false, "Keeps a last window that runs past the padding."});
  if (average) {
    specs.push_back(
        {"count_include_pad", AttrKind::Bool, false, "Counts the padding's zeros in each average."});
  }
  return specs;
}

void add_pooling_ops(OperatorSet& operators) {
  for (const Kind& kind : {Kind{false, "max", "Max", "maximum"}, Kind{true, "avg", "Avg", "average"}}) {
    for (int rank = 1; rank <= 3; ++rank) {
      operators.add(slidingPool(kind, rank));
      operators.add(adaptivePool(kind, rank));
    }
    operators.add(globalPool(kind));
    operators.add(poolGradient(kind));
  }
}

}  // namespace baton::ops
