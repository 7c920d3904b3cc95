// Operators that move elements without looking at them, or that make tensors from shapes.
#include <algorithm>
#include <numeric>

#include "formats/tflite/convert/quantized.h"

namespace baton::tflite {
namespace {

/// The same converter for a complex first input, whose parts it moves one after the other.
Converter moving(Value (*move)(const Layer&, Value)) {
  return [move](const Layer& layer) {
    const Value x = layer[0];
    return x.isTuple() ? tupleOf({move(layer, x.field(0)), move(layer, x.field(1))}) : move(layer, x);
  };
}

/// Replaces an entry of -1 by what `rest` makes of the others.
Index completed(Index numbers, FunctionRef<Scalar(const Index&)> rest) {
  const auto open = std::ranges::find_if(numbers, [](const Scalar& number) { return number.is(-1); });
  if (open != numbers.end()) *open = rest(ops::withoutEntry(numbers, open - numbers.begin()));
  if (std::ranges::any_of(numbers, [](const Scalar& number) { return (number < 0).is(1); }))
    throw Refusal("the sizes {} are not valid", shapeText(numbers));
  return numbers;
}

Value convertReshape(const Layer& layer, Value x) {
  const bool isInput = layer.has(1) && layer[1].rank() == 1;
  Index shape = isInput ? layer.numbers(1) : loop::toIndex(layer.options.integers(0));
  // Early converters wrote the shape of a scalar so.
  if (!isInput && shape.size() == 1 && shape[0].is(0)) shape.clear();
  return reshape(x, completed(shape, [&](const Index& others) { return x.size() / product(others); }));
}

Value convertSqueeze(const Layer& layer, Value x) {
  const Integers listed = layer.options.integers(0);
  Index axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto isThis = [&](int64_t given) { return x.axis(given) == axis; };
    if (listed.empty() ? x.dim(axis).is(1) : std::ranges::any_of(listed, isThis)) axes.emplace_back(axis);
  }
  return squeeze(x, axes);
}

Value convertTranspose(const Layer& layer, Value x) {
  Integers axes = layer.constants(1, x.rank());
  for (int64_t& axis : axes) axis = x.axis(axis);
  return transpose(x, axes);
}

Value convertSlice(const Layer& layer, Value x) {
  const Index begins = layer.numbers(1), sizes = layer.numbers(2);
  if (begins.size() != x.rank() || sizes.size() != x.rank())
    throw Refusal("it needs a start and a size for each axis");
  Index ends, shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    shape.push_back(select(sizes[axis] < 0, x.dim(axis) - begins[axis], sizes[axis]));
    ends.push_back(begins[axis] + shape.back());
  }
  // A start that is known only at run time leaves the sizes as they were given.
  return reshape(slice(x, loop::toIndex(axisRange(0, x.rank())), begins, ends, Index(x.rank(), Scalar(1))),
                 shape);
}

/// Python's indexing. Each mask has a bit for each entry of the three lists.
Value convertStridedSlice(const Layer& layer, Value x) {
  enum : uint8_t { kFromStart, kToEnd, kEllipsis, kNewAxis, kSingle, kEndsAreLengths };
  const Index begins = layer.numbers(1), ends = layer.numbers(2);
  const Integers steps = layer.constants(3, begins.size());
  if (ends.size() != begins.size() || begins.size() > 31) throw Refusal("its starts and ends do not pair up");
  const auto has = [&](int mask, size_t i) { return (layer.options.integer(mask) >> i & 1) != 0; };
  int64_t unnamedAxes = x.rank();
  for (size_t i = 0; i < begins.size(); ++i) unnamedAxes -= !has(kEllipsis, i) && !has(kNewAxis, i);
  Index axes, starts, stops, strides, singles;
  Integers newAxes;
  int64_t axis = 0;
  for (size_t i = 0; i < begins.size(); ++i) {
    if (has(kEllipsis, i)) {
      axis += std::exchange(unnamedAxes, 0);
    } else if (has(kNewAxis, i)) {
      newAxes.push_back(axis - std::ssize(singles) + std::ssize(newAxes));
    } else {
      if (steps[i] == 0) throw Refusal("a stride is 0");
      const bool isForward = steps[i] > 0 || has(kSingle, i);
      const Scalar start = !has(kFromStart, i) ? begins[i] : isForward ? 0 : -1;
      const Scalar stop = layer.options.flag(kEndsAreLengths) ? begins[i] + ends[i] : ends[i];
      axes.emplace_back(x.axis(axis));
      starts.push_back(start);
      stops.push_back(has(kSingle, i)   ? ops::fromEnd(start, x.dim(axis)) + 1
                      : !has(kToEnd, i) ? stop
                      : isForward       ? INT64_MAX
                                        : -x.dim(axis) - 1);
      strides.emplace_back(has(kSingle, i) ? 1 : steps[i]);
      if (has(kSingle, i)) singles.emplace_back(axis);
      ++axis;
    }
  }
  Value result = squeeze(slice(x, axes, starts, stops, strides), singles);
  for (const int64_t position : newAxes) result = expandDims(result, position);
  return result;
}

/// Only uint8 is moved to the result's scale, which happens in float32. Other types have it already.
Value atScaleOf(const Input& x, const Encoding& result) {
  if (x.dtype != kUInt8 || !x.isQuantized() || (x.scale() == result.scale() && x.zero() == result.zero()))
    return x.value;
  const float ratio = static_cast<float>(x.scale()) * (1 / static_cast<float>(result.scale())),
              offset = static_cast<float>(-x.zero()) * ratio;
  Integers table;
  for (int q = 0; q < 256; ++q) {
    const Scalar steps = saturate(kInt32, double{std::round(static_cast<float>(q) * ratio + offset)});
    table.push_back(encoded(cast(kInt64, steps), result).integer());
  }
  return take(x.value.builder().constant(Tensor::ofIntegers(kUInt8, {256}, table)),
              converted(x.value, kInt32), 0);
}

Value convertConcatenation(const Layer& layer) {
  enum : uint8_t { kAxis, kActivation };
  Values parts;
  for (size_t i = 0; i < layer.inputCount(); ++i) parts.push_back(atScaleOf(layer.input(i), layer.output()));
  return activated(concatenate(parts, layer[0].axis(layer.options.integer(kAxis))),
                   activationIn(layer, kActivation), layer.output());
}

Value convertUnpack(const Layer& layer) {
  const int axis = layer[0].axis(layer.options.integer(1));
  Values parts = split(layer[0], axis, Index(layer.operation().outputs.size(), Scalar(1)));
  for (Value& part : parts) part = squeeze(part, {axis});
  return tupleOf(parts);
}

Value convertSplit(const Layer& layer) {
  const int axis = layer[1].axis(layer.constant(0));
  const size_t count = layer.operation().outputs.size();
  return tupleOf(split(layer[1], axis, Index(count, layer[1].dim(axis) / count)));
}

Value convertSplitV(const Layer& layer) {
  const int axis = layer[0].axis(layer.constant(2));
  const auto rest = [&](const Index& others) {
    return layer[0].dim(axis) - std::accumulate(others.begin(), others.end(), Scalar(0));
  };
  return tupleOf(split(layer[0], axis, completed(layer.numbers(1), rest)));
}

Value convertPad(const Layer& layer) {
  const Index widths = layer.numbers(1);
  Index before, after;
  for (size_t i = 0; i < widths.size(); ++i) (i % 2 == 0 ? before : after).push_back(widths[i]);
  return pad(layer[0], before, after,
             layer.has(2) ? onnx::Operand(reshape(layer[2], {})) : layer.output().zero());
}

AttrValue pairsIn(const Layer& layer, size_t input, size_t count) {
  const Integers numbers = layer.constants(input, 2 * count);
  std::vector<AttrValue> pairs;
  for (size_t i = 0; i < numbers.size(); i += 2) pairs.emplace_back(Integers{numbers[i], numbers[i + 1]});
  return AttrValue::list(pairs);
}

Value convertMirrorPad(const Layer& layer) {
  return call("nn.mirror_pad", {layer[0]},
              {{"mode", layer.options.choice(0) == 0 ? "REFLECT" : "SYMMETRIC"},
               {"pad_width", pairsIn(layer, 1, layer[0].rank())}});
}

Value convertSpaceToBatch(const Layer& layer) {
  const Integers block = layer.constants(1);
  const Attrs attrs{{"block_shape", block}, {"paddings", pairsIn(layer, 2, block.size())}};
  const auto zero = static_cast<double>(layer.output().zero());
  return call("nn.space_to_batch_nd", {layer[0]}, zero == 0 ? attrs : attrs.with("pad_value", zero));
}

Value convertBatchToSpace(const Layer& layer) {
  const Integers block = layer.constants(1);
  return call("nn.batch_to_space_nd", {layer[0]},
              {{"block_shape", block}, {"crops", pairsIn(layer, 2, block.size())}});
}

Converter blocks(const char* name) {
  return [name](const Layer& layer) {
    return call(name, {layer[0]}, {{"block_size", layer.options.integer(0)}, {"layout", "NHWC"}});
  };
}

Value convertTile(const Layer& layer) {
  const Index repeats = layer.numbers(1);
  if (const std::optional<Integers> fixed = constantsOf(repeats))
    return call("tile", {layer[0]}, {{"reps", *fixed}});
  return call("dyn.tile", {layer[0], layer.builder.vector(repeats)});
}

Value convertReverse(const Layer& layer) {
  Value x = layer[0];
  for (const int64_t axis : layer.constants(1)) x = reverse(x, x.axis(axis));
  return x;
}

Value convertRange(const Layer& layer) {
  return call("arange", {reshape(layer[0], {}), reshape(layer[1], {}), reshape(layer[2], {})},
              {{"dtype", layer[0].dtype()}});
}

}  // namespace

void addShapes(Converters& all) {
  all["BATCH_TO_SPACE_ND"] = convertBatchToSpace;
  all["BROADCAST_ARGS"] = [](const Layer& layer) {
    return layer.builder.vector(broadcastShapes(layer.builder, layer.numbers(0), layer.numbers(1)),
                                layer.output().dtype);
  };
  all["BROADCAST_TO"] = [](const Layer& layer) { return broadcastTo(layer[0], layer.numbers(1)); };
  all["CONCATENATION"] = convertConcatenation;
  all["DEPTH_TO_SPACE"] = blocks("nn.depth_to_space");
  all["EXPAND_DIMS"] = moving([](const Layer& layer, Value x) { return expandDims(x, layer.constant(1)); });
  all["FILL"] = [](const Layer& layer) { return filled(reshape(layer[1], {}), layer.numbers(0)); };
  all["MIRROR_PAD"] = convertMirrorPad;
  all["PACK"] = [](const Layer& layer) { return stack(layer.inputs(), layer.options.integer(1)); };
  all["PAD"] = all["PADV2"] = convertPad;
  all["RANGE"] = convertRange;
  all["RANK"] = [](const Layer& layer) { return layer.scalar(kInt32, layer[0].rank()); };
  all["RESHAPE"] = moving(convertReshape);
  all["REVERSE_SEQUENCE"] = [](const Layer& layer) {
    return call("reverse_sequence", {layer[0], layer[1]},
                {{"seq_axis", layer.options.integer(0)}, {"batch_axis", layer.options.integer(1)}});
  };
  all["REVERSE_V2"] = convertReverse;
  all["SHAPE"] = [](const Layer& layer) {
    return layer.builder.vector((layer[0].isTuple() ? layer[0].field(0) : layer[0]).shape(),
                                layer.output().dtype);
  };
  all["SLICE"] = moving(convertSlice);
  all["SPACE_TO_BATCH_ND"] = convertSpaceToBatch;
  all["SPACE_TO_DEPTH"] = blocks("nn.space_to_depth");
  all["SPLIT"] = convertSplit;
  all["SPLIT_V"] = convertSplitV;
  all["SQUEEZE"] = moving(convertSqueeze);
  all["STRIDED_SLICE"] = moving(convertStridedSlice);
  all["TILE"] = convertTile;
  all["TRANSPOSE"] = moving(convertTranspose);
  all["UNPACK"] = convertUnpack;
  all["ZEROS_LIKE"] = [](const Layer& layer) {
    return zeros(layer.builder, layer[0].shape(), layer[0].dtype());
  };
}

}  // namespace baton::tflite
