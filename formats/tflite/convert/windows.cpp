// Convolutions and pooling. Weights get the layouts that TVM's own importer gave them, which vendors match.
#include <algorithm>
#include <cstring>

#include "formats/tflite/convert/products.h"

namespace baton::tflite {
namespace {

/// Every table of options here starts with the padding, which the strides follow.
constexpr int kPadding = 0, kStrides = 1;

/// Two options that give the width and then the height.
Integers heightAndWidth(const Layer& layer, int field, int32_t otherwise = 0) {
  return {layer.options.integer(field + 1, otherwise), layer.options.integer(field, otherwise)};
}

/// A window over the axes between the first and the last.
struct Window {
  Integers taps;
  Integers strides;
  Integers dilation = Integers(taps.size(), 1);

  Integers padding(const Layer& layer, const Index& shape) const {
    return padding(layer.options.choice(kPadding) == 0, shape);
  }

  /// `SAME` pads so that a window starts at each stride, with any odd element at the end.
  Integers padding(bool isSame, const Index& shape) const {
    const size_t rank = taps.size();
    Integers widths(2 * rank);
    for (size_t i = 0; i < rank; ++i) {
      if (strides[i] < 1 || dilation[i] < 1 || taps[i] < 1 || taps[i] > INT32_MAX)
        throw Refusal("its window, strides and dilation must be positive");
      if (!isSame) continue;
      const int64_t reach = (taps[i] - 1) * dilation[i];
      const int64_t unreached =
          reach == 0 || strides[i] == 1 ? 0 : fixedExtent(floorMod(shape[i + 1] - 1, strides[i]));
      const int64_t total = std::max<int64_t>(reach - unreached, 0);
      widths[i] = total / 2;
      widths[rank + i] = total - total / 2;
    }
    return widths;
  }

  /// Those that differ from Relay's defaults.
  Attrs attrs(const Integers& widths) const {
    Attrs attrs;
    if (strides != Integers(taps.size(), 1)) attrs = attrs.with("strides", strides);
    if (widths != Integers(widths.size(), 0)) attrs = attrs.with("padding", widths);
    if (dilation != Integers(taps.size(), 1)) attrs = attrs.with("dilation", dilation);
    return attrs;
  }
};

Integers tapsOf(Value weight, int first, int count) {
  Integers taps;
  for (int axis = first; axis < first + count; ++axis) taps.push_back(fixedExtent(weight.dim(axis)));
  return taps;
}

Attrs convolutionAttrs(const Window& window, const Integers& padding, int64_t groups, const Scalar& channels,
                       const char* kernelLayout) {
  const Attrs attrs = window.attrs(padding);
  return (groups == 1 ? attrs : attrs.with("groups", groups))
      .with("channels", fixedExtent(channels))
      .with("kernel_size", window.taps)
      .with("data_layout", window.taps.size() == 2 ? "NHWC" : "NDHWC")
      .with("kernel_layout", kernelLayout);
}

struct Convolution {
  Product product;
  Input data;
  Input weight;
  Value bias;
  int activationField;
  /// Past the last option if there is none.
  int biasTypeField;
  bool isAsymmetric = true;

  Value convert(const Layer& layer) const {
    return activated(linearPart(layer), activationIn(layer, activationField), layer.output());
  }

 private:
  Value linearPart(const Layer& layer) const {
    if (!data.isQuantized())
      return withBias(product.hybrid(layer, data.value, weight, 3, isAsymmetric), bias);
    const Value sums = product.sums(layer, data, weight, sumType(layer, data, bias, biasTypeField));
    return requantized(layer, withBias(sums, bias), sumScales(data, weight), 0, layer.output());
  }
};

/// A stored weight is (outputs, height, width, inputs).
Value convertConv(const Layer& layer) {
  enum : uint8_t { kActivation = 3, kDilation, kBiasType = 6 };
  const Input data = layer.input(0);
  Input weight = layer.input(1);
  const Value stored = ofRank(weight.value, 4), x = ofRank(data.value, 4);
  const Window window{tapsOf(stored, 1, 2), heightAndWidth(layer, kStrides),
                      heightAndWidth(layer, kDilation, 1)};
  const int64_t groups = fixedExtent(x.dim(3) / stored.dim(3));
  weight.value = rearranged(stored, {1, 2, 3, 0});
  const Attrs attrs =
      convolutionAttrs(window, window.padding(layer, x.shape()), groups, stored.dim(0), "HWIO");
  const std::vector<float>& scales = weight.quantization.scales;
  const bool scalesDiffer = std::ranges::adjacent_find(scales, std::not_equal_to()) != scales.end();
  return Convolution{{"conv2d", attrs},         data, weight, layer.optional(2), kActivation, kBiasType,
                     scalesDiffer || groups > 1}
      .convert(layer);
}

/// A stored weight is (1, height, width, outputs), where each input's outputs lie together.
Value convertDepthwiseConv(const Layer& layer) {
  enum : uint8_t { kActivation = 4, kDilation, kBiasType = 7 };
  const Input data = layer.input(0);
  Input weight = layer.input(1);
  const Value stored = ofRank(weight.value, 4), x = ofRank(data.value, 4);
  const Window window{tapsOf(stored, 1, 2), heightAndWidth(layer, kStrides),
                      heightAndWidth(layer, kDilation, 1)};
  const int64_t inputs = fixedExtent(x.dim(3)), outputs = fixedExtent(stored.dim(3));
  if (!stored.dim(0).is(1) || inputs == 0 || outputs % inputs != 0)
    throw Refusal("a weight of shape {} does not suit {}", shapeText(stored.shape()),
                  counted(inputs, "channel"));
  weight.value = rearranged(stored, {0, 1, 2, 3}, {stored.dim(1), stored.dim(2), inputs, outputs / inputs});
  const Attrs attrs = convolutionAttrs(window, window.padding(layer, x.shape()), inputs, outputs,
                                       inputs == 1 ? "HWIO" : "HWOI");
  return Convolution{{"conv2d", attrs}, data, weight, layer.optional(2), kActivation, kBiasType}.convert(
      layer);
}

/// Its padding is that of the convolution that it reverses, whose data has the shape `shape`.
Value transposedConv(const Layer& layer, const Input& data, Input weight, Value bias, const Integers& strides,
                     bool isSame, const Index& shape) {
  enum : uint8_t { kActivation = 3, kBiasType };
  if (shape.size() != 4) throw Refusal("the shape of its result must have rank 4");
  const Value stored = ofRank(weight.value, 4), x = ofRank(data.value, 4);
  const Window window{tapsOf(stored, 1, 2), strides};
  const Integers padding = window.padding(isSame, shape);
  Integers extra;
  for (int i = 0; i < 2; ++i) {
    const Scalar reached =
        (x.dim(i + 1) - 1) * window.strides[i] + window.taps[i] - padding[i] - padding[i + 2];
    extra.push_back(fixedExtent(shape[i + 1] - reached));
  }
  weight.value = rearranged(stored, {3, 0, 1, 2});
  Attrs attrs = convolutionAttrs(window, padding, 1, stored.dim(0), "IOHW");
  if (extra != Integers{0, 0}) attrs = attrs.with("output_padding", extra);
  return Convolution{{"conv2d_transpose", attrs}, data, weight, bias, kActivation, kBiasType}.convert(layer);
}

Value convertTransposeConv(const Layer& layer) {
  return transposedConv(layer, layer.input(2), layer.input(1), layer.optional(3),
                        heightAndWidth(layer, kStrides), layer.options.choice(kPadding) == 0,
                        layer.numbers(0));
}

/// MediaPipe's form, from before `TRANSPOSE_CONV` had a bias. Its options are three int32 as they lie in
/// memory.
Value convertTransposeConvBias(const Layer& layer) {
  enum : uint8_t { kSame = 1 };
  struct {
    int32_t padding, width, height;
  } options{};
  const std::string_view stored = layer.operation().customOptions;
  if (stored.size() < sizeof options) throw Refusal("its options are cut short");
  std::memcpy(&options, stored.data(), sizeof options);
  const Integers strides{options.height, options.width};
  const Value x = ofRank(unquantized(layer.input(0)), 4), weight = ofRank(layer[1], 4);
  Index shape = x.shape();
  for (int axis = 1; axis <= 2; ++axis) {
    const Scalar spread = x.dim(axis) * strides[axis - 1];
    shape[axis] = options.padding == kSame ? spread : spread - strides[axis - 1] + weight.dim(axis);
  }
  return transposedConv(layer, layer.input(0), layer.input(1), layer.optional(2), strides,
                        options.padding == kSame, shape);
}

Value convertConv3d(const Layer& layer) {
  enum : uint8_t { kActivation = 4, kDilation };
  const auto depthFirst = [&](int field, int32_t otherwise) {
    const Integers rest = heightAndWidth(layer, field + 1, otherwise);
    return Integers{layer.options.integer(field, otherwise), rest[0], rest[1]};
  };
  const Value x = ofRank(unquantized(layer.input(0)), 5), weight = ofRank(unquantized(layer.input(1)), 5);
  const Window window{tapsOf(weight, 0, 3), depthFirst(kStrides, 0), depthFirst(kDilation, 1)};
  const Product product{
      "conv3d", convolutionAttrs(window, window.padding(layer, x.shape()), 1, weight.dim(4), "DHWIO")};
  return activated(withBias(product.ofFloats(x, weight), layer.optional(2)), activationIn(layer, kActivation),
                   layer.output());
}

Value average(const Layer& layer, const Attrs& attrs) {
  const Input x = layer.input(0);
  if (!x.isQuantized()) return call("nn.avg_pool2d", {x.value}, attrs);
  // The kernel averages the stored integers, whatever the result's scale is.
  if (x.dtype.bits == 8)
    return qnnCall(layer, "qnn.avg_pool2d", {x}, x, attrs.with("rounding", ops::kTfliteRounding));
  const Value doubled = call("nn.avg_pool2d", {converted(x.value, kInt32) * 2}, attrs);
  return applied({doubled}, [&](const Index& at) { return cast(x.dtype, ops::roundedAverage(at[0])); });
}

Converter pooling(Value (*pool)(const Layer&, const Attrs&)) {
  enum : uint8_t { kSize = 3, kActivation = 5 };
  return [pool](const Layer& layer) {
    const Window window{heightAndWidth(layer, kSize), heightAndWidth(layer, kStrides)};
    const Attrs attrs = window.attrs(window.padding(layer, ofRank(layer[0], 4).shape()));
    return activated(pool(layer, attrs.with("pool_size", window.taps).with("layout", "NHWC")),
                     activationIn(layer, kActivation), layer.output());
  };
}

}  // namespace

void addWindows(Converters& all) {
  all["AVERAGE_POOL_2D"] = pooling(average);
  all["CONV_2D"] = convertConv;
  all["CONV_3D"] = convertConv3d;
  all["DEPTHWISE_CONV_2D"] = convertDepthwiseConv;
  all["L2_POOL_2D"] = pooling([](const Layer& layer, const Attrs& attrs) {
    const Value x = unquantized(layer.input(0));
    return sqrt(call("nn.avg_pool2d", {x * x}, attrs));
  });
  all["MAX_POOL_2D"] = pooling(
      [](const Layer& layer, const Attrs& attrs) { return call("nn.max_pool2d", {layer[0]}, attrs); });
  all["Convolution2DTransposeBias"] = convertTransposeConvBias;
  all["TRANSPOSE_CONV"] = convertTransposeConv;
}

}  // namespace baton::tflite
