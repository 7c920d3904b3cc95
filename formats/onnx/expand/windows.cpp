// Convolutions and pooling.
#include <algorithm>

#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// How a node's window moves over the axes from 2 on.
struct Window {
  Window(Layer& layer, Value x, const Index& taps)
      : rank(x.rank() - 2), input(entriesFrom(x.shape(), std::min(x.rank(), 2))) {
    if (rank < 1 || taps.size() != rank)
      throw Refusal("a window of {} does not fit an input of shape {}", shapeText(taps),
                    shapeText(x.shape()));
    strides = listed(layer, "strides", rank, 1);
    dilations = listed(layer, "dilations", rank, 1);
    const Index pads = loop::toIndex(listed(layer, "pads", 2 * rank, 0));
    before = entries(pads, 0, rank);
    after = entriesFrom(pads, rank);
    mode = layer.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    roundsUp = layer.flag("ceil_mode") && !mode.starts_with("SAME");
    for (int i = 0; i < rank; ++i) {
      spans.push_back((taps[i] - 1) * dilations[i] + 1);
      if (mode == "NOTSET") continue;
      const Scalar covered = (ceilDiv(input[i], strides[i]) - 1) * strides[i] + spans[i];
      share(i, mode == "VALID" ? 0 : layer.builder.simplify(max(covered - input[i], 0)));
    }
  }

  static Integers listed(Layer& layer, const char* name, int count, int64_t least) {
    Integers values = layer.integers(name);
    if (values.empty()) values.assign(count, least);
    const auto isSane = [&](int64_t value) { return value >= least && value <= INT32_MAX; };
    if (values.size() == count && std::all_of(values.begin(), values.end(), isSane)) return values;
    throw Refusal("`{}` must hold {} of at least {}", name, counted(count, "number"), least);
  }

  /// Splits the padding of an axis between its ends.
  void share(int axis, const Scalar& total) {
    before[axis] = mode == "SAME_UPPER" ? floorDiv(total, 2) : total - floorDiv(total, 2);
    after[axis] = total - before[axis];
  }

  /// The distance from the first window on an axis to the last place where one fits.
  Scalar room(int i) const { return input[i] + before[i] + after[i] - spans[i]; }
  Scalar fittingCount(int i) const { return room(i) / strides[i] + 1; }
  Scalar count(int i) const {
    if (!roundsUp) return fittingCount(i);
    return min(ceilDiv(room(i), strides[i]) + 1, ceilDiv(input[i] + before[i], strides[i]));
  }

  /// Changes the padding at the end to just what the windows cover, so that none overhangs it.
  void fitEnd() {
    for (int i = 0; i < rank; ++i) after[i] = (count(i) - 1) * strides[i] + spans[i] - input[i] - before[i];
    roundsUp = false;
  }

  Value padded(Value x, const Operand& value) const {
    return pad(x, withInserted(before, 0, 0, 2), withInserted(after, 0, 0, 2), value);
  }
  bool isFixed() const { return constantsOf(concatenated(before, after)).has_value(); }

  /// Without padding, unless that is fixed.
  Attrs attrs() const {
    Attrs attrs;
    const Integers padding = constantsOf(concatenated(before, after)).value_or(Integers(2 * rank, 0));
    if (strides != Integers(rank, 1)) attrs = attrs.with("strides", strides);
    if (padding != Integers(2 * rank, 0)) attrs = attrs.with("padding", padding);
    return dilations == Integers(rank, 1) ? attrs : attrs.with("dilation", dilations);
  }

  /// `nn.conv` gives `nn.conv2d` for two axes.
  std::string op(std::string_view stem, std::string_view suffix = "") const {
    if (rank > 3) throw Refusal("windows of more than 3 axes are not supported");
    return strFormat("{}{}d{}", stem, rank, suffix);
  }

  int rank;
  Index input, spans, before, after;
  Integers strides, dilations;
  std::string mode;
  /// A last window may overhang the padding, though none starts in it.
  bool roundsUp = false;
};

Index tapsOf(Value weight) { return entriesFrom(weight.shape(), std::min(weight.rank(), 2)); }

Attrs convolutionAttrs(Layer& layer, const Window& window, Value weight, const Scalar& channels) {
  Attrs attrs = window.attrs();
  if (layer.integer("group", 1) != 1) attrs = attrs.with("groups", layer.integer("group"));
  const std::optional<Integers> taps = constantsOf(tapsOf(weight));
  return taps && channels.isConstant() ? attrs.with("channels", channels.integer()).with("kernel_size", *taps)
                                       : attrs;
}

Value convertConv(Layer& layer) {
  const Value result = convolve(layer, layer[0], layer[1]);
  return layer.has(2) ? withBias(result, layer[2]) : result;
}

Value convertConvTranspose(Layer& layer) {
  const Value x = layer[0], weight = layer[1];
  Window window(layer, x, tapsOf(weight));
  const Integers extra = Window::listed(layer, "output_padding", window.rank, 0),
                 wanted = layer.integers("output_shape");
  if (!wanted.empty() && wanted.size() < window.rank) throw Refusal("`output_shape` is too short");
  for (int i = 0; i < window.rank && (!wanted.empty() || window.mode.starts_with("SAME")); ++i) {
    const Scalar extent =
        wanted.empty() ? window.input[i] * window.strides[i] : wanted[wanted.size() - window.rank + i];
    const Scalar reached = (window.input[i] - 1) * window.strides[i] + extra[i] + window.spans[i];
    window.share(i, layer.builder.simplify(max(reached - extent, 0)));
    // As in ONNX Runtime, only `output_shape` makes the result longer than the windows reach, and only at its
    // end.
    if (!wanted.empty()) window.after[i] = layer.builder.simplify(window.after[i] + min(reached - extent, 0));
  }
  if (!window.isFixed()) throw Refusal("`output_shape` needs an input of fixed size");
  Attrs attrs = convolutionAttrs(layer, window, weight, weight.dim(1) * layer.integer("group", 1));
  if (extra != Integers(window.rank, 0)) attrs = attrs.with("output_padding", extra);
  const Value result = contraction(window.op("nn.conv", "_transpose"), x, weight, attrs);
  return layer.has(2) ? withBias(result, layer[2]) : result;
}

Value convertCausalConv(Layer& layer) {
  const Value x = layer[0], weight = layer[1];
  const int64_t dilation = layer.integer("dilation", 1);
  const Scalar history = (weight.dim(2) - 1) * dilation;
  const Value all =
      layer.has(3) ? concatenate({layer[3], x}, 2) : pad(x, Index{0, 0, history}, Index{0, 0, 0}, 0);
  const Value state = slice(all, 2, x.dim(2), x.dim(2) + history);
  if (x.dim(2).is(0)) return tupleOf({x, state});
  Value result =
      contraction("nn.conv1d", all, weight,
                  {{"dilation", Integers{dilation}}, {"groups", weight.dim(0).known().value_or(0)}});
  if (layer.has(2)) result = withBias(result, layer[2]);
  if (layer.choice("activation", {"none", "silu", "swish"}) != "none") result = result * sigmoid(result);
  return tupleOf({result, state});
}

Window poolingWindow(Layer& layer, Value x) {
  return {layer, x, loop::toIndex(layer.attribute("kernel_shape").integers)};
}

enum class Padding : uint8_t { Ignored, Counted };

Value pool(Layer& layer, const Window& window, std::string_view stem, Value x, Padding padding) {
  if (!window.isFixed()) throw Refusal("`auto_pad` with a stride needs an input of fixed size");
  Attrs attrs = window.attrs().with("pool_size", layer.integers("kernel_shape"));
  if (padding == Padding::Counted) attrs = attrs.with("count_include_pad", true);
  Value result = call(window.op(stem), {x}, window.roundsUp ? attrs.with("ceil_mode", true) : attrs);
  // Relay keeps a last window that starts in the padding.
  for (int i = 0; i < window.rank && window.roundsUp; ++i) {
    const bool mayStartInPadding = !(window.after[i] + window.strides[i] <= window.spans[i]).is(1);
    if (mayStartInPadding) result = slice(result, i + 2, 0, window.count(i));
  }
  return result;
}

/// Each window's elements along a new last axis.
Value windowElements(const Window& window, Value x, const Operand& padding) {
  const std::optional<Integers> spans = constantsOf(window.spans);
  const Value all = call("sliding_window", {window.padded(x, padding)},
                         {{"axis", 2}, {"window_shape", *spans}, {"strides", window.strides}});
  const Index axes = loop::toIndex(axisRange(x.rank(), all.rank()));
  const Value taps =
      slice(all, axes, Index(axes.size(), Scalar(0)), window.spans, loop::toIndex(window.dilations));
  return reshape(
      taps, concatenated(entries(taps.shape(), 0, x.rank()), {product(entriesFrom(taps.shape(), x.rank()))}));
}

Value convertMaxPool(Layer& layer) {
  const Value x = layer[0];
  Window window = poolingWindow(layer, x);
  const Value maxima = pool(layer, window, "nn.max_pool", x, Padding::Ignored);
  if (!layer.wants(1)) return maxima;
  Integers order = axisRange(0, x.rank());
  if (layer.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  Index stored;
  for (const int64_t axis : order) stored.push_back(x.dim(axis));
  window.fitEnd();
  const Value places =
      windowElements(window, transpose(reshape(positions(layer.builder, x.size()), stored), order), -1);
  const Value wins = both(lessEqual(0, places), equal(windowElements(window, x, 0), expandDims(maxima, -1)));
  return tupleOf(
      {maxima, squeeze(call("gather", {places, reduced("argmax", wins, {-1})}, {{"axis", -1}}), {-1})});
}

Value convertLpPool(Layer& layer) {
  const Value x = layer[0];
  const double p = layer.real("p", 2);
  Window window = poolingWindow(layer, x);
  if (window.roundsUp) window.fitEnd();
  for (Scalar& width : window.after) width = max(width, 0);
  const Value means = pool(layer, window, "nn.avg_pool", power(abs(x), p), Padding::Counted);
  return power(means * product(loop::toIndex(layer.integers("kernel_shape"))), 1 / p);
}

Value convertMaxUnpool(Layer& layer) {
  const Value x = layer[0];
  const Window window = poolingWindow(layer, x);
  Index shape = x.shape();
  for (int i = 0; i < window.rank; ++i)
    shape[i + 2] =
        (window.input[i] - 1) * window.strides[i] + window.spans[i] - window.before[i] - window.after[i];
  if (layer.has(2)) shape = layer.integersIn(2);
  const Values args{zeros(layer.builder, {product(shape)}, x.dtype()), reshape(layer[1], {x.size()}),
                    reshape(x, {x.size()})};
  return reshape(call("scatter_elements", args), shape);
}

Value convertCol2Im(Layer& layer) {
  const Value columns = layer[0];
  const Index taps = layer.integersIn(2), image = layer.integersIn(1);
  const Value empty = zeros(
      layer.builder, concatenated({columns.dim(0), columns.dim(1) / product(taps)}, image), columns.dtype());
  const Window window(layer, empty, taps);
  // Each element's row-major place in the padded image, by its tap and its window.
  Value places = layer.builder.scalar(0);
  Index padded, cropBefore{0, 0}, cropAfter{0, 0};
  for (int i = 0; i < window.rank; ++i) {
    const Value tap =
        positions(layer.builder, taps[i], kInt64, 2 * window.rank - 1 - i) * window.dilations[i];
    padded.push_back(image[i] + window.before[i] + window.after[i]);
    places =
        places * padded[i] + tap +
        positions(layer.builder, window.fittingCount(i), kInt64, window.rank - 1 - i) * window.strides[i];
    cropBefore.push_back(-window.before[i]);
    cropAfter.push_back(-window.after[i]);
  }
  const Index planes = entries(empty.shape(), 0, 2), flat{product(planes), places.size()};
  const Values args{zeros(layer.builder, {flat[0], product(padded)}, columns.dtype()),
                    broadcastTo(reshape(places, {flat[1]}), flat), reshape(columns, flat)};
  return pad(reshape(call("scatter_elements", args, {{"axis", 1}, {"reduction", "add"}}),
                     concatenated(planes, padded)),
             cropBefore, cropAfter, 0);
}

Value globalPool(Value x, std::string_view relayOp, std::string_view reduction) {
  return x.rank() == 4 ? call(relayOp, {x}) : reduced(reduction, x, axisRange(2, x.rank()));
}

Value convertGlobalLpPool(Layer& layer) {
  const double p = layer.real("p", 2);
  return power(reduced("sum", power(abs(layer[0]), p), axisRange(2, layer[0].rank())), 1 / p);
}

}  // namespace

Value convolve(Layer& layer, Value x, Value weight) {
  const Window window(layer, x, tapsOf(weight));
  if (!window.isFixed())
    x = x.beforeWidening() ? widened(window.padded(x.beforeWidening(), 0)) : window.padded(x, 0);
  return contraction(window.op("nn.conv"), x, weight, convolutionAttrs(layer, window, weight, weight.dim(0)));
}

Value convolveQuantized(Layer& layer, Value x, Value weight, const Values& quantization) {
  const Window window(layer, x, tapsOf(weight));
  const Value zeroPoint = quantization[0];
  Values args{window.isFixed() ? x : window.padded(x, zeroPoint), weight};
  args.insert(args.end(), quantization.begin(), quantization.end());
  return call("qnn.conv2d", args,
              convolutionAttrs(layer, window, weight, weight.dim(0)).with("out_dtype", kInt32));
}

Value averagePool(Layer& layer, Value x) {
  const Window window = poolingWindow(layer, x);
  const bool countsPadding = layer.flag("count_include_pad");
  // ONNX does not say whether the overhang of `ceil_mode` is padding, and its reference and ONNX Runtime
  // differ. PyTorch, whose pools have no dilation, settles it for the models that it writes: it is not.
  for (int i = 0; i < window.rank && countsPadding && window.roundsUp; ++i) {
    if (window.dilations[i] == 1 || same(window.count(i), window.fittingCount(i))) continue;
    throw Refusal("the divisor of a dilated window that overhangs the padding is not defined");
  }
  return pool(layer, window, "nn.avg_pool", x, countsPadding ? Padding::Counted : Padding::Ignored);
}

void addWindows(Converters& all) {
  all["AveragePool"] = [](Layer& layer) { return averagePool(layer, layer[0]); };
  all["CausalConvWithState"] = convertCausalConv;
  all["Col2Im"] = convertCol2Im;
  all["Conv"] = convertConv;
  all["ConvTranspose"] = convertConvTranspose;
  all["GlobalAveragePool"] = [](Layer& layer) {
    return globalPool(layer[0], "nn.global_avg_pool2d", "mean");
  };
  all["GlobalLpPool"] = convertGlobalLpPool;
  all["GlobalMaxPool"] = [](Layer& layer) { return globalPool(layer[0], "nn.global_max_pool2d", "max"); };
  all["LpPool"] = convertLpPool;
  all["MaxPool"] = convertMaxPool;
  all["MaxUnpool"] = convertMaxUnpool;
  keepHalves(all, {"MaxPool", "MaxUnpool"});
}

}  // namespace baton::onnx
