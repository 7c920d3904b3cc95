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
      throw Misfit(Fault::ShapeMismatch, "a window of {} does not fit an input of shape {}", shapeText(taps),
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
      share(i, mode == "VALID" ? 0 : max(covered - input[i], 0));
      // Padding that no window reaches does no harm, and the most that any size needs is a constant.
      if (before[i].isConstant() && !after[i].isConstant()) after[i] = spans[i] - 1 - before[i];
    }
  }

  static Integers listed(Layer& layer, const char* name, int count, int64_t least) {
    Integers values = layer.integers(name);
    if (values.empty()) values.assign(count, least);
    const auto isSane = [&](int64_t value) { return value >= least && value <= INT32_MAX; };
    if (values.size() == count && std::all_of(values.begin(), values.end(), isSane)) return values;
    throw Refusal("`{}` must hold {} of at least {}", name, counted(count, "number"), least);
  }

  /// Adds an axis of extent 1, along which the window does not move.
  void addLeadingAxis() {
    ++rank;
    for (Index* lengths : {&input, &spans}) lengths->insert(lengths->begin(), 1);
    for (Index* widths : {&before, &after}) widths->insert(widths->begin(), 0);
    for (Integers* steps : {&strides, &dilations}) steps->insert(steps->begin(), 1);
  }

  /// Splits the padding of an axis between its ends.
  void share(int axis, const Scalar& total) {
    before[axis] = simplified(mode == "SAME_UPPER" ? floorDiv(total, 2) : total - floorDiv(total, 2));
    after[axis] = simplified(total - before[axis]);
  }

  /// The distance from the first window on an axis to the last place where one fits.
  Scalar room(int i) const { return input[i] + before[i] + after[i] - spans[i]; }
  void assumeItFits(ProgramBuilder& builder) const {
    for (int i = 0; i < rank; ++i) builder.ties().assumeNonNegative(extentOf(room(i)));
  }
  Scalar fittingCount(int i) const { return simplified(floorDiv(room(i), strides[i]) + 1); }
  Scalar count(int i) const {
    if (!roundsUp) return fittingCount(i);
    return simplified(min(ceilDiv(room(i), strides[i]) + 1, ceilDiv(input[i] + before[i], strides[i])));
  }
  /// Relay's `ceil_mode` keeps a last window that starts in the padding, and ONNX's does not.
  bool mayStartInPadding(int i) const { return roundsUp && !holds(after[i] + strides[i] <= spans[i]); }

  /// Gives the same windows by padding the end further, so that none overhangs it whatever the input's size.
  void coverOverhang() {
    for (int i = 0; i < rank && roundsUp; ++i) after[i] = min(after[i] + strides[i] - 1, spans[i] - 1);
    roundsUp = false;
  }

  Value padded(Value x, const Operand& value) const {
    return pad(x, withInserted(before, 0, 0, 2), withInserted(after, 0, 0, 2), value);
  }
  Value cropped(Value x) const {
    Index front{0, 0}, back{0, 0};
    for (int i = 0; i < rank; ++i) {
      front.push_back(-before[i]);
      back.push_back(-after[i]);
    }
    return pad(x, front, back, 0);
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
    if (rank > 3) throw Unsupported("windows of more than 3 axes are not supported");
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
    window.share(i, max(reached - extent, 0));
    // As in ONNX Runtime, only `output_shape` makes the result longer than the windows reach, and only at its
    // end.
    if (!wanted.empty()) window.after[i] = simplified(reached - extent - window.before[i]);
  }
  Attrs attrs = convolutionAttrs(layer, window, weight, weight.dim(1) * layer.integer("group", 1));
  if (extra != Integers(window.rank, 0)) attrs = attrs.with("output_padding", extra);
  Value result = contraction(window.op("nn.conv", "_transpose"), x, weight, attrs);
  if (!window.isFixed()) result = window.cropped(result);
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

/// Relay's pooling, with the window's padding if that is fixed, and none otherwise.
Value relayPool(Layer& layer, Window window, std::string_view stem, Value x, Padding padding) {
  const auto mayStartInPadding = [&](int64_t i) { return window.mayStartInPadding(static_cast<int>(i)); };
  if (padding == Padding::Ignored && std::ranges::any_of(axisRange(0, window.rank), mayStartInPadding))
    window.coverOverhang();
  if (!window.roundsUp) window.assumeItFits(layer.builder);
  Attrs attrs = window.attrs().with("pool_size", layer.integers("kernel_shape"));
  if (padding == Padding::Counted) attrs = attrs.with("count_include_pad", true);
  Value result = call(window.op(stem), {x}, window.roundsUp ? attrs.with("ceil_mode", true) : attrs);
  for (int i = 0; i < window.rank; ++i) {
    if (window.mayStartInPadding(i)) result = slice(result, i + 2, 0, window.count(i));
  }
  return result;
}

Value windowMaxima(Layer& layer, const Window& window, Value x) {
  const Scalar least = x.dtype().isFloat() ? Scalar(-kInfinity) : loop::lowest(x.dtype());
  return relayPool(layer, window, "nn.max_pool", window.isFixed() ? x : window.padded(x, least),
                   Padding::Ignored);
}

Value windowMeans(Layer& layer, const Window& window, Value x, Padding padding) {
  if (window.isFixed()) return relayPool(layer, window, "nn.avg_pool", x, padding);
  const auto meansWithZeros = [&](Value values) {
    return relayPool(layer, window, "nn.avg_pool", window.padded(values, 0), Padding::Ignored);
  };
  if (padding == Padding::Counted) return meansWithZeros(x);
  const Value ones = filled(Operand(1).like(x), concatenated({1, 1}, window.input));
  return meansWithZeros(x) / meansWithZeros(ones);
}

/// The row-major position in `x` of the first element of each window that equals its maximum.
Value placesOfMaxima(const Window& window, Value x, Value maxima) {
  const int rank = window.rank;
  const Value spanned =
      call("sliding_window", {window.padded(x, 0)},
           {{"axis", 2}, {"window_shape", *constantsOf(window.spans)}, {"strides", window.strides}});
  const Integers tapAxes = axisRange(x.rank(), spanned.rank());
  const Value taps = slice(spanned, loop::toIndex(tapAxes), Index(rank, Scalar(0)), window.spans,
                           loop::toIndex(window.dilations));
  const auto along = [&](int axis) {
    return positions(x.builder(), taps.dim(axis), kInt64, taps.rank() - 1 - axis);
  };
  Value wins =
      either(equal(taps, expandDims(maxima, x.rank(), rank)), call("isnan", {converted(taps, kFloat32)}));
  Value place = along(0) * x.dim(1) + along(1);
  for (int i = 0; i < rank; ++i) {
    const Value position =
        along(2 + i) * window.strides[i] + along(x.rank() + i) * window.dilations[i] - window.before[i];
    if (!window.before[i].is(0) || !window.after[i].is(0))
      wins = both(wins, both(lessEqual(0, position), less(position, window.input[i])));
    place = place * window.input[i] + position;
  }
  return reducedAway("min", where(wins, place, x.size()), tapAxes);
}

/// The same positions, had each image been stored with its spatial axes in reverse order.
Value inColumnMajorOrder(Value places, const Index& image) {
  Value within = Operand(0).like(places);
  for (size_t i = image.size(); i-- > 0;) {
    const Value outer = places / image[i];
    within = within * image[i] + (places - outer * image[i]);
    places = outer;
  }
  return places * product(image) + within;
}

Value convertMaxPool(Layer& layer) {
  const Value x = layer[0];
  Window window = poolingWindow(layer, x);
  const Value maxima = windowMaxima(layer, window, x);
  if (!layer.wants(1)) return maxima;
  window.coverOverhang();
  const Value places = placesOfMaxima(window, x, maxima);
  return tupleOf({maxima, layer.flag("storage_order") ? inColumnMajorOrder(places, window.input) : places});
}

Value convertLpPool(Layer& layer) {
  const Value x = layer[0];
  const double p = layer.real("p", 2);
  Window window = poolingWindow(layer, x);
  window.coverOverhang();
  const Value means = windowMeans(layer, window, power(abs(x), p), Padding::Counted);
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
  Index padded;
  for (int i = 0; i < window.rank; ++i) {
    const Value tap =
        positions(layer.builder, taps[i], kInt64, 2 * window.rank - 1 - i) * window.dilations[i];
    padded.push_back(image[i] + window.before[i] + window.after[i]);
    places =
        places * padded[i] + tap +
        positions(layer.builder, window.fittingCount(i), kInt64, window.rank - 1 - i) * window.strides[i];
  }
  const Index planes = entries(empty.shape(), 0, 2), flat{product(planes), places.size()};
  const Values args{zeros(layer.builder, {flat[0], product(padded)}, columns.dtype()),
                    broadcastTo(reshape(places, {flat[1]}), flat), reshape(columns, flat)};
  const Value sums = call("scatter_elements", args, {{"axis", 1}, {"reduction", "add"}});
  return window.cropped(reshape(sums, concatenated(planes, padded)));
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
  window.assumeItFits(layer.builder);
  if (!window.isFixed())
    x = x.beforeWidening() ? widened(window.padded(x.beforeWidening(), 0)) : window.padded(x, 0);
  return contraction(window.op("nn.conv"), x, weight, convolutionAttrs(layer, window, weight, weight.dim(0)));
}

Value convolveQuantized(Layer& layer, Value x, Value weight, const Values& quantization) {
  Window window(layer, x, tapsOf(weight));
  window.assumeItFits(layer.builder);
  // Relay has no quantised convolution over one axis, so a signal becomes an image of one row.
  const bool isSignal = window.rank == 1;
  if (isSignal) {
    window.addLeadingAxis();
    x = expandDims(x, 2);
    weight = expandDims(weight, 2);
  }
  const Value zeroPoint = quantization[0];
  Values args{window.isFixed() ? x : window.padded(x, zeroPoint), weight};
  args.insert(args.end(), quantization.begin(), quantization.end());
  const Value sums = call("qnn.conv2d", args,
                          convolutionAttrs(layer, window, weight, weight.dim(0)).with("out_dtype", kInt32));
  return isSignal ? squeeze(sums, {2}) : sums;
}

Value averagePool(Layer& layer, Value x) {
  const Window window = poolingWindow(layer, x);
  const bool countsPadding = layer.flag("count_include_pad");
  // ONNX does not say whether the overhang of `ceil_mode` is padding, and its reference and ONNX Runtime
  // differ. PyTorch, whose pools have no dilation, settles it for the models that it writes: it is not.
  for (int i = 0; i < window.rank && countsPadding && window.roundsUp; ++i) {
    if (window.dilations[i] == 1 || same(window.count(i), window.fittingCount(i))) continue;
    throw Unsupported("the divisor of a dilated window that overhangs the padding is not defined");
  }
  return windowMeans(layer, window, x, countsPadding ? Padding::Counted : Padding::Ignored);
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
