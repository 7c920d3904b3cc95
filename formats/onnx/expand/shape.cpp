// Operators that make tensors, or rearrange them without looking at their elements.
#include <algorithm>

#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

Value convertConstant(Layer& layer) {
  for (const char* name : {"value", "sparse_value"}) {
    const Attribute* given = layer.find(name);
    if (given && given->tensor) return storedValue(layer.builder, *given->tensor);
  }
  if (layer.find("value_int")) return layer.builder.scalar(layer.integer("value_int"));
  if (layer.find("value_float"))
    return layer.builder.scalar(Scalar::ofReal(kFloat32, layer.real("value_float", 0)));
  if (const Attribute* given = layer.find("value_ints")) {
    return layer.builder.constant(Tensor::ofIntegers(kInt64, {std::ssize(given->integers)}, given->integers));
  }
  if (const Attribute* given = layer.find("value_floats")) {
    return layer.builder.constant(Tensor::ofReals(kFloat32, {std::ssize(given->reals)}, given->reals));
  }
  throw Unsupported("it holds no numbers; text is not supported");
}

Value convertConstantOfShape(Layer& layer) {
  const Attribute* given = layer.find("value");
  if (!given || !given->tensor) return zeros(layer.builder, layer.integersIn(0), kFloat32);
  if (given->tensor->type.packedBits != 0) given->tensor->type.refuse();
  return filled(reshape(storedValue(layer.builder, *given->tensor), {}), layer.integersIn(0));
}

Value convertShape(Layer& layer) {
  const int64_t rank = layer[0].rank();
  const auto held = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t begin = held(layer.integer("start", 0)), end = held(layer.integer("end", rank));
  return layer.builder.vector(entries(layer[0].shape(), begin, std::max(begin, end)));
}

/// Whether a number is an extent wherever `x` exists.
bool isExtentBeside(Value x, const Scalar& number) {
  loop::ExtentFinder finder;
  for (const Scalar& extent : x.shape()) finder.assumeNonNegative(extentOf(extent));
  return finder.decide(number >= 0).value_or(false);
}

/// The extent that -1 stands for beside the `stated` ones; unknown if it is no formula.
Extent leftOver(Index own, const Index& stated) {
  // Equal extents cancel first, since one of them may be 0.
  Scalar divisor = 1;
  for (const Scalar& extent : stated) {
    const auto twin = std::ranges::find_if(own, [&](const Scalar& other) { return same(other, extent); });
    if (twin == own.end()) {
      divisor = divisor * extent;
    } else {
      own.erase(twin);
    }
  }
  return cancelledQuotient(extentOf(product(own)), extentOf(divisor));
}

Value convertReshape(Layer& layer) {
  const Value x = layer[0];
  Index shape = layer.integersIn(1);
  const bool allowsZero = layer.flag("allowzero");
  const auto asWritten = [&] {
    return call("dyn.reshape", {x, layer[1]}, allowsZero ? Attrs{{"allowzero", true}} : Attrs());
  };
  std::optional<size_t> inferred;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i].is(0) && !allowsZero) shape[i] = x.dim(static_cast<int64_t>(i));
    if (shape[i].is(-1) && !inferred) {
      inferred = i;
    } else if (shape[i].isConstant() && shape[i].integer() < 0) {
      throw Misfit(Fault::ShapeMismatch, "the shape {} makes no sense", shapeText(shape));
    } else if (!isExtentBeside(x, shape[i])) {
      // Only the run can tell whether the entry is an extent, a 0 or a -1.
      return asWritten();
    }
  }
  if (!inferred) return reshape(x, shape);
  const Extent rest = leftOver(x.shape(), withoutEntry(shape, *inferred));
  return rest.isUnknown() ? asWritten() : reshape(x, withEntry(shape, *inferred, loop::scalarOf(rest)));
}

Value convertFlatten(Layer& layer) {
  const Value x = layer[0];
  const int64_t written = layer.integer("axis", 1), axis = written == x.rank() ? written : x.axis(written);
  return reshape(x, {product(entries(x.shape(), 0, axis)), product(entriesFrom(x.shape(), axis))});
}

Value convertSqueeze(Layer& layer) {
  const std::optional<Index> axes = layer.list("axes", 1);
  if (axes && !axes->empty()) return squeeze(layer[0], *axes);
  try {
    return call("squeeze", {layer[0]});
  } catch (const Misfit& open) {
    throw Unsupported("{}", open.what());
  }
}

Value convertUnsqueeze(Layer& layer) {
  Value x = layer[0];
  Index axes = layer.list("axes", 1).value_or(Index());
  const int rank = x.rank() + static_cast<int>(axes.size());
  for (Scalar& axis : axes) axis = fromEnd(axis, rank);
  if (std::optional<Integers> fixed = constantsOf(axes)) {
    std::sort(fixed->begin(), fixed->end());
    for (size_t first = 0, end = 1; first < fixed->size(); first = end++) {
      while (end < fixed->size() && (*fixed)[end] == (*fixed)[end - 1] + 1) ++end;
      x = expandDims(x, (*fixed)[first], static_cast<int64_t>(end - first));
    }
    return x;
  }
  Index shape;
  Scalar source = 0;
  for (int i = 0; i < rank; ++i) {
    Scalar isNew = false;
    for (const Scalar& axis : axes) isNew = isNew || axis == i;
    shape.push_back(select(isNew, 1, entryAt(x.shape(), source)));
    source = source + cast(kInt64, !isNew);
  }
  return reshape(x, shape);
}

Value convertTranspose(Layer& layer) {
  Integers axes = axisRange(0, layer[0].rank());
  std::reverse(axes.begin(), axes.end());
  return transpose(layer[0], layer.integers("perm", axes));
}

Value convertConcat(Layer& layer) {
  const int64_t axis = layer.integer("axis");
  Values parts = layer.inputs();
  // PyTorch writes an empty vector for a part of any rank that is not there.
  std::erase_if(parts, [&](Value part) { return part.rank() == 1 && part.dim(0).is(0); });
  return parts.empty() ? layer[0] : concatenate(parts, axis);
}

Value convertSplit(Layer& layer) {
  const Value x = layer[0];
  const int axis = x.axis(layer.integer("axis", 0));
  const Index listed = layer.list("split", 1).value_or(Index());
  const int64_t count = static_cast<int64_t>(layer.outputCount());
  const int64_t stated = listed.empty() ? layer.integer("num_outputs", count) : std::ssize(listed);
  if (stated != count || count == 0)
    throw Refusal("it makes {}, but has {}", counted(stated, "part"), counted(count, "output"));
  if (!listed.empty()) return tupleOf(splitExactly(x, axis, listed));
  if (layer.opset < 18) return tupleOf(splitExactly(x, axis, Index(count, x.dim(axis) / count)));
  const Scalar length = ceilDiv(x.dim(axis), count);
  Index lengths;
  for (int64_t i = 0; i < count; ++i) lengths.push_back(clamp(x.dim(axis) - length * i, 0, length));
  return tupleOf(split(x, axis, simplified(lengths)));
}

Value convertSlice(Layer& layer) {
  const Value x = layer[0];
  // Bounds of an open length cover some of the first axes, and the others are taken whole.
  const auto bounds = [&](std::string_view attribute, size_t input, int64_t whole) {
    if (!layer.has(input) || layer[input].size().isConstant())
      return layer.list(attribute, input).value_or(Index());
    if (layer.has(3) || layer.has(4)) {
      const Scalar count = layer[layer.has(3) ? 3 : 4].size();
      return layer.builder.numbers(converted(withCheckedExtent(layer[input], 0, count), kInt64));
    }
    const Value padded =
        concatenate({converted(layer[input], kInt64), layer.builder.vector(Index(x.rank(), whole))}, 0);
    return layer.builder.numbers(take(padded, positions(layer.builder, x.rank()), 0));
  };
  Index begins = bounds("starts", 1, 0), ends = bounds("ends", 2, INT64_MAX);
  if (!layer.has(3) && !layer.has(4) && layer.has(2) &&
      layer[1].size().isConstant() != layer[2].size().isConstant()) {
    begins.resize(std::min(begins.size(), ends.size()));
    ends.resize(begins.size());
  }
  const Index axes = layer.list("axes", 3).value_or(loop::toIndex(axisRange(0, std::ssize(begins))));
  const Index steps = layer.list("steps", 4).value_or(Index(begins.size(), Scalar(1)));
  for (size_t i = 0; i < std::min({begins.size(), ends.size(), axes.size(), steps.size()}); ++i) {
    const Scalar falls = steps[i] < 0;
    const Scalar extent =
        axes[i].isConstant() ? x.dim(axes[i].integer()) : entryAt(x.shape(), fromEnd(axes[i], x.rank()));
    // A backward slice that starts before the first element still takes it, where Python's takes nothing.
    begins[i] = select(falls && begins[i] < -1, max(begins[i], -extent), begins[i]);
    // ONNX Runtime reads the greatest integer as "to the end" in either direction, and exporters rely on it.
    ends[i] = select(falls && (ends[i] == INT32_MAX || ends[i] == INT64_MAX), -INT64_MAX, ends[i]);
  }
  return slice(x, axes, begins, ends, steps);
}

Value convertTile(Layer& layer) {
  const Index repeats = layer.integersIn(1);
  if (repeats.size() != layer[0].rank())
    throw Refusal("`repeats` has {} for {} axes", counted(repeats.size(), "number"), layer[0].rank());
  const std::optional<Integers> fixed = constantsOf(repeats);
  if (fixed && !product(repeats).is(0)) return call("tile", {layer[0]}, {{"reps", *fixed}});
  return call("dyn.tile", {layer[0], layer.builder.vector(repeats)});
}

/// A value for every axis: the given ones on `axes`, and 0 elsewhere.
Index spreadOver(Value x, const Index& axes, const Index& values) {
  return withEntries(x, Index(x.rank(), Scalar(0)), axes, values);
}

/// The widths that are below 0, and those above, with 0 for the others.
Index cropsAmong(Index widths) {
  for (Scalar& width : widths) width = min(width, 0);
  return widths;
}

Index bordersAmong(Index widths) {
  for (Scalar& width : widths) width = max(width, 0);
  return widths;
}

Value convertPad(Layer& layer) {
  Value x = layer[0];
  const Index widths = layer.list("pads", 1).value_or(Index());
  const Index axes = layer.list("axes", 3).value_or(loop::toIndex(axisRange(0, x.rank())));
  if (widths.size() != 2 * axes.size())
    throw Refusal("`pads` has {} numbers for {} axes", widths.size(), axes.size());
  const Index before = spreadOver(x, axes, widths),
              after = spreadOver(x, axes, entriesFrom(widths, axes.size()));
  const std::string mode = layer.choice("mode", {"constant", "edge", "reflect", "wrap"});
  const bool hasValue = layer.has(2) && !layer[2].size().is(0);
  const Operand value = hasValue ? Operand(layer.scalarIn(2)) : layer.real("value", 0);
  if (mode == "constant") return pad(x, before, after, value);
  // The border repeats what is left after cropping.
  x = pad(x, cropsAmong(before), cropsAmong(after), 0);
  const Index front = bordersAmong(before), back = bordersAmong(after);
  if (mode != "wrap") return pad(x, front, back, 0, mode);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Scalar added = front[axis] + back[axis];
    if (!added.is(0)) x = take(x, positions(layer.builder, x.dim(axis) + added) - front[axis], axis, "wrap");
  }
  return x;
}

Value convertCenterCropPad(Layer& layer) {
  const Value x = layer[0];
  const Index sizes = layer.integersIn(1),
              axes = loop::toIndex(layer.integers("axes", axisRange(0, x.rank())));
  if (sizes.size() != axes.size())
    throw Refusal("`shape` has {} numbers for {} axes", sizes.size(), axes.size());
  Index before, after;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Scalar added = sizes[i] - x.dim(axes[i].integer());
    before.push_back(added / 2);
    after.push_back(added - added / 2);
  }
  return pad(x, spreadOver(x, axes, before), spreadOver(x, axes, after), 0);
}

Value convertRange(Layer& layer) {
  const DType dtype = layer[0].dtype();
  const Values bounds{widened(layer.scalarIn(0)), widened(layer.scalarIn(1)), widened(layer.scalarIn(2))};
  return converted(call("arange", bounds, {{"dtype", bounds[0].dtype()}}), dtype);
}

Value convertEyeLike(Layer& layer) {
  const Value x = layer[0], rows = positions(layer.builder, x.dim(0), kInt64, 1);
  return converted(equal(rows + layer.integer("k", 0), positions(layer.builder, x.dim(1))),
                   layer.dtype("dtype", x.dtype()));
}

Value convertSpaceToDepth(Layer& layer) {
  const Value x = layer[0];
  const Scalar block = layer.integer("blocksize");
  if (layer.choice("mode", {"DCR", "CRD"}) == "DCR")
    return call("nn.space_to_depth", {x}, {{"block_size", block.integer()}});
  const Scalar height = x.dim(2) / block, width = x.dim(3) / block;
  const Value blocks = reshape(x, {x.dim(0), x.dim(1), height, block, width, block});
  return reshape(transpose(blocks, {0, 1, 3, 5, 2, 4}), {x.dim(0), x.dim(1) * block * block, height, width});
}

}  // namespace

Values splitExactly(Value x, int axis, const Index& lengths) {
  Scalar total = 0, isSensible = true;
  for (const Scalar& length : lengths) {
    total = simplified(total + length);
    isSensible = simplified(isSensible && length >= 0);
  }
  if (isSensible.is(0) || (total != x.dim(axis)).is(1))
    throw Misfit(Fault::ShapeMismatch, "the lengths {} do not divide an axis of extent {}",
                 shapeText(lengths), x.dim(axis));
  const Scalar misfit = x.dim(axis) + 1;
  return split(withCheckedExtent(x, axis, select(isSensible, total, misfit)), axis, simplified(lengths));
}

void addShapes(Converters& all) {
  all["CenterCropPad"] = convertCenterCropPad;
  all["Concat"] = convertConcat;
  all["Constant"] = convertConstant;
  all["ConstantOfShape"] = convertConstantOfShape;
  all["DepthToSpace"] = [](Layer& layer) {
    return call("nn.depth_to_space", {layer[0]},
                {{"block_size", layer.integer("blocksize")}, {"mode", layer.choice("mode", {"DCR", "CRD"})}});
  };
  all["Expand"] = [](Layer& layer) {
    return broadcastTo(layer[0], broadcastShapes(layer.builder, layer[0].shape(), layer.integersIn(1)));
  };
  all["EyeLike"] = convertEyeLike;
  all["Flatten"] = convertFlatten;
  all["Pad"] = convertPad;
  all["Range"] = convertRange;
  all["Reshape"] = convertReshape;
  all["Shape"] = convertShape;
  all["Size"] = [](Layer& layer) { return layer.builder.scalar(layer[0].size()); };
  all["Slice"] = convertSlice;
  all["SpaceToDepth"] = convertSpaceToDepth;
  all["Split"] = convertSplit;
  all["Squeeze"] = convertSqueeze;
  all["Tile"] = convertTile;
  all["Transpose"] = convertTranspose;
  all["Unsqueeze"] = convertUnsqueeze;
}

}  // namespace baton::onnx
