#include "formats/onnx/builder/shapes.h"

#include <algorithm>
#include <numeric>
#include "core/analysis/transposes.h"
#include "core/ops/tensor/reshape.h"

namespace baton::onnx {
namespace {

constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

bool isReshape(Value x) { return x.isCallOf("reshape") || x.isCallOf("dyn.reshape"); }

Value staticSlice(Value x, const Integers& axes, Integers begins, Integers ends, const Integers& steps) {
  Integers keptBegins, keptEnds, keptSteps, keptAxes;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 1 && begins[i] == 0 && ends[i] == kToTheEnd) continue;
    if (const std::optional<int64_t> extent = x.dim(axes[i]).known()) {
      const int64_t low = steps[i] < 0 ? -1 : 0, high = *extent + low;
      const auto held = [&](int64_t at) { return std::clamp(at < 0 ? at + *extent : at, low, high); };
      if (steps[i] == 1 && held(begins[i]) == 0 && held(ends[i]) == high) continue;
      // Relay refuses a slice whose end lies before its start.
      if (steps[i] < 0 ? held(ends[i]) > held(begins[i]) : held(ends[i]) < held(begins[i]))
        ends[i] = begins[i];
      begins[i] = std::clamp(begins[i], -*extent - 1, *extent);
      ends[i] = std::clamp(ends[i], -*extent - 1, *extent);
    }
    keptBegins.push_back(begins[i]);
    keptEnds.push_back(ends[i]);
    keptSteps.push_back(steps[i]);
    keptAxes.push_back(x.axis(axes[i]));
  }
  if (keptAxes.empty()) return x;
  return call("strided_slice", {x},
              {{"begin", keptBegins}, {"end", keptEnds}, {"strides", keptSteps}, {"axes", keptAxes}});
}

/// The matrices of `x` along one batch axis. A single matrix is left for the product to broadcast.
Value asBatch(Value x, const Index& batch) {
  const Index matrix = entriesFrom(x.shape(), x.rank() - 2);
  if (product(entries(x.shape(), 0, x.rank() - 2)).is(1)) return reshape(x, withInserted(matrix, 0, 1));
  return reshape(broadcastTo(x, concatenated(batch, matrix)), withInserted(matrix, 0, product(batch)));
}

/// `columnAxis` is the axis of `b`, -1 or -2, that the result keeps.
Value batchProduct(Value a, Value b, int columnAxis) {
  return overBatches(a, b, b.dim(columnAxis), [&](Value left, Value right) {
    return contraction("nn.batch_matmul", left, right, {{"transpose_b", columnAxis == -2}});
  });
}

}  // namespace

std::optional<Integers> constantsOf(const Index& numbers) {
  Integers values;
  for (const Scalar& number : numbers) {
    if (!number.isConstant()) return std::nullopt;
    values.push_back(number.integer());
  }
  return values;
}

Integers axisRange(int64_t begin, int64_t end) {
  Integers axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Index broadcastShapes(ProgramBuilder& builder, const Index& a, const Index& b) {
  if (a.size() < b.size()) return broadcastShapes(builder, b, a);
  Index shape = a;
  for (size_t i = 0; i < b.size(); ++i) {
    Scalar& extent = shape[a.size() - b.size() + i];
    if ((extent != b[i] && extent != 1 && b[i] != 1).is(1)) {
      throw Misfit(Fault::ShapeMismatch, "shapes {} and {} do not broadcast", shapeText(a), shapeText(b));
    }
    Ties& ties = builder.ties();
    ties.demand(extentOf(extent), extentOf(b[i]), Ties::Stretching::Allowed);
    extent =
        simplified(OpContext::stretched(ties.settled(simplified(extent)), ties.settled(simplified(b[i]))));
  }
  return shape;
}

Index withEntries(Value x, Index all, const Index& axes, const Index& values) {
  for (size_t i = 0; i < axes.size(); ++i) {
    const Scalar named = axes[i].isConstant() ? x.axis(axes[i].integer()) : fromEnd(axes[i], x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) all[axis] = select(named == axis, values[i], all[axis]);
  }
  return all;
}

Value overTrailingAxes(Value x, int axis, FunctionRef<Value(Value)> alongLastAxis) {
  const Index merged = concatenated(entries(x.shape(), 0, axis), {product(entriesFrom(x.shape(), axis))});
  return reshape(alongLastAxis(reshape(x, merged)), x.shape());
}

Value reshape(Value x, const Index& wanted) {
  const Index shape = simplified(wanted);
  if (same(x.shape(), shape)) return x;
  // A reshape that has to check its size at run time must stay.
  if (isReshape(x) && same(x.size(), x.data().args[0].size())) return reshape(x.data().args[0], shape);
  if (const std::optional<Integers> extents = constantsOf(shape)) {
    const Attrs attrs{{"newshape", *extents}};
    return call("reshape", {x}, product(shape).is(0) ? attrs.with("allowzero", true) : attrs);
  }
  return call("dyn.reshape", {x, x.builder().vector(shape)},
              ops::statesEveryExtent(shape) ? Attrs() : Attrs{{"allowzero", true}});
}

Value withCheckedExtent(Value x, int axis, const Scalar& extent) {
  const Scalar wanted = simplified(extent);
  if (same(x.dim(axis), wanted)) return x;
  x.builder().ties().demand(extentOf(x.dim(axis)), extentOf(wanted), Ties::Stretching::Forbidden);
  return reshape(x, withEntry(x.shape(), axis, wanted));
}

Value broadcastTo(Value x, const Index& wanted) {
  const Index shape = simplified(wanted);
  if (same(x.shape(), shape)) return x;
  if (const auto extents = constantsOf(shape)) return call("broadcast_to", {x}, {{"shape", *extents}});
  return call("dyn.broadcast_to", {x, x.builder().vector(shape)});
}

Value filled(Value scalar, const Index& wanted) {
  const Index shape = simplified(wanted);
  if (const auto extents = constantsOf(shape))
    return call("full", {scalar}, {{"shape", *extents}, {"dtype", scalar.dtype()}});
  return call("dyn.full", {scalar, scalar.builder().vector(shape)}, {{"dtype", scalar.dtype()}});
}

Value zeros(ProgramBuilder& builder, const Index& shape, DType dtype) {
  return filled(builder.scalar(Scalar::ofInteger(dtype, 0)), shape);
}

Value positions(ProgramBuilder& builder, const Scalar& count, DType dtype, int trailing) {
  const Value range =
      call("arange", {builder.scalar(0), builder.scalar(count), builder.scalar(1)}, {{"dtype", kInt64}});
  return expandDims(converted(range, dtype), 1, trailing);
}

Value transpose(Value x, const Integers& axes) {
  if (axes == axisRange(0, x.rank())) return x;
  if (!x.isCallOf("transpose")) return call("transpose", {x}, {{"axes", axes}});
  const Integers earlier = x.data().attrs.find("axes")->integers();
  Integers combined;
  for (const int64_t axis : axes) combined.push_back(earlier[x.axis(axis)]);
  return transpose(x.data().args[0], combined);
}

Value moveAxis(Value x, int64_t from, int64_t to) {
  return transpose(x, movingAxis(x.axis(from), x.axis(to), x.rank()));
}

Value expandDims(Value x, int64_t axis, int64_t count) {
  const Attrs attrs{{"axis", axis}};
  return count == 0 ? x : call("expand_dims", {x}, count == 1 ? attrs : attrs.with("num_newaxis", count));
}

Value squeeze(Value x, const Index& axes) {
  if (const auto fixed = constantsOf(axes))
    return axes.empty() ? x : call("squeeze", {x}, {{"axis", *fixed}});
  return call("dyn.squeeze", {x, x.builder().vector(axes)});
}

Value concatenate(const Values& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : call("concatenate", {tupleOf(parts)}, {{"axis", axis}});
}

Value stack(const Values& parts, int64_t axis) {
  return parts.size() == 1 ? expandDims(parts[0], axis) : call("stack", {tupleOf(parts)}, {{"axis", axis}});
}

Value repeat(Value x, int64_t count, int64_t axis) {
  return count == 1 ? x : call("repeat", {x}, {{"repeats", count}, {"axis", axis}});
}

Value reverse(Value x, int64_t axis) { return call("reverse", {x}, {{"axis", axis}}); }

Value take(Value x, Value indices, int64_t axis, const char* mode) {
  return call("take", {x, indices}, {{"axis", axis}, {"mode", mode}});
}

Value takeAt(Value x, const Scalar& position, int64_t axis) {
  return take(x, x.builder().scalar(position), axis);
}

Value slice(Value x, const Index& axes, const Index& begins, const Index& ends, const Index& steps) {
  if (begins.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size()) {
    throw Refusal("the starts, ends, axes and steps differ in length");
  }
  ProgramBuilder& builder = x.builder();
  const auto fixedAxes = constantsOf(axes);
  Index stops = simplified(ends);
  for (size_t i = 0; fixedAxes && i < axes.size(); ++i) {
    if (!stops[i].isConstant() && holds(steps[i] > 0 && stops[i] >= x.dim((*fixedAxes)[i])))
      stops[i] = kToTheEnd;
  }
  const auto first = constantsOf(simplified(begins)), last = constantsOf(stops), step = constantsOf(steps);
  if (fixedAxes && first && last && step) return staticSlice(x, *fixedAxes, *first, *last, *step);

  const auto bounds = [&](const Index& given, const Index& others) {
    return builder.vector(withEntries(x, others, axes, given));
  };
  return call("dyn.strided_slice", {x, bounds(begins, Index(x.rank(), Scalar(0))), bounds(ends, x.shape()),
                                    bounds(steps, Index(x.rank(), Scalar(1)))});
}

Values split(Value x, int axis, const Index& lengths) {
  Index ends;
  for (const Scalar& length : lengths)
    ends.push_back(simplified(ends.empty() ? length : ends.back() + length));
  if (ends.empty() || (ends.back() != x.dim(axis)).is(1)) {
    throw Misfit(Fault::ShapeMismatch, "the lengths {} do not add up to {}", shapeText(lengths), x.dim(axis));
  }
  const bool isEven =
      std::ranges::all_of(lengths, [&](const Scalar& length) { return holds(length == lengths[0]); });
  if (lengths.size() > 1 && !product(lengths).is(0)) {
    const auto cutBy = [&](const AttrValue& cuts) {
      return call("split", {x}, {{"indices_or_sections", cuts}, {"axis", axis}}).fields();
    };
    if (isEven && (ends.back().isConstant() || same(ends.back(), x.dim(axis)))) return cutBy(lengths.size());
    if (constantsOf(ends)) return cutBy(*constantsOf(entries(ends, 0, ends.size() - 1)));
  }
  Values parts;
  for (size_t i = 0; i < ends.size(); ++i) parts.push_back(slice(x, axis, ends[i] - lengths[i], ends[i]));
  return parts;
}

Value pad(Value x, const Index& before, const Index& after, const Operand& value, const std::string& mode) {
  if (before.size() != x.rank() || after.size() != x.rank())
    throw Misfit(Fault::RankMismatch, "an input of shape {} must have rank {}", shapeText(x.shape()),
                 before.size());
  Index widths;
  for (int axis = 0; axis < x.rank(); ++axis) widths.insert(widths.end(), {before[axis], after[axis]});
  const std::optional<Integers> fixed = constantsOf(simplified(widths));
  const Attrs attrs = mode == "constant" ? Attrs() : Attrs{{"pad_mode", mode}};
  if (!fixed)
    return call("dyn.nn.pad", {x, reshape(x.builder().vector(widths), {x.rank(), 2}), value.like(x)}, attrs);
  if (*fixed == Integers(widths.size(), 0)) return x;
  std::vector<AttrValue> pairs;
  for (size_t i = 0; i < widths.size(); i += 2) pairs.emplace_back(Integers{(*fixed)[i], (*fixed)[i + 1]});
  return call("nn.pad", {x, value.like(x)}, attrs.with("pad_width", AttrValue::list(pairs)));
}

Value reduced(std::string_view op, Value x, const Integers& axes) {
  return axes.empty() ? x : call(op, {x}, {{"axis", axes}, {"keepdims", true}});
}

Value reducedAway(std::string_view op, Value x, const Integers& axes) {
  return axes.empty() ? x : call(op, {x}, {{"axis", axes}});
}

Value aroundAxis(Value x, const Scalar& axis) {
  const Scalar own = fromEnd(axis, x.rank());
  Scalar before = 1, after = 1;
  for (int i = 0; i < x.rank(); ++i) {
    before = before * select(i < own, x.dim(i), 1);
    after = after * select(i > own, x.dim(i), 1);
  }
  return reshape(x, {before, entryAt(x.shape(), own), after});
}

Value overBatches(Value a, Value b, const Scalar& columns, FunctionRef<Value(Value, Value)> multiply) {
  const Index batch =
      broadcastShapes(a.builder(), entries(a.shape(), 0, a.rank() - 2), entries(b.shape(), 0, b.rank() - 2));
  return reshape(multiply(asBatch(a, batch), asBatch(b, batch)), concatenated(batch, {a.dim(-2), columns}));
}

Value matmulTransposed(Value a, Value b) {
  if (a.rank() < 1 || b.rank() < 2)
    throw Misfit(Fault::ShapeMismatch, "shapes {} and {} have no matrix product", shapeText(a.shape()),
                 shapeText(b.shape()));
  if (b.rank() == 2) return contraction("nn.dense", a, b);
  return a.rank() == 1 ? squeeze(batchProduct(expandDims(a, 0), b, -2), {-2}) : batchProduct(a, b, -2);
}

Value matmul(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0) throw Misfit(Fault::RankMismatch, "a scalar has no matrix product");
  if (b.rank() == 1) return squeeze(matmulTransposed(a, expandDims(b, 0)), {-1});
  const bool isTransposed =
      b.isCallOf("transpose") && b.data().attrs.find("axes")->integers()[b.rank() - 2] == b.rank() - 1;
  if (b.rank() == 2 || a.rank() == 1 || isTransposed) return matmulTransposed(a, moveAxis(b, -1, -2));
  return batchProduct(a, b, -1);
}

}  // namespace baton::onnx
