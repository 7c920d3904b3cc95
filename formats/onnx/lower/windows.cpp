// Convolution, pooling and resizing. ONNX has the channels first, so other layouts get transposes.
#include <algorithm>

#include "core/ir/extent.h"
#include "core/ops/nn/layout.h"
#include "core/ops/nn/window.h"
#include "formats/onnx/lower/rules.h"

namespace baton::onnx::lower {
namespace {

/// The permutation from a layout to this order; nothing if the layout has blocks or other axes.
std::optional<Shape> axesOf(const std::string& layout, const std::string& order) {
  if (!std::ranges::is_permutation(layout, order)) return std::nullopt;
  Shape axes;
  for (const char letter : order) axes.push_back(static_cast<int64_t>(layout.find(letter)));
  return axes;
}

std::optional<Shape> imageAxes(const Site& s, std::string_view attr) {
  return axesOf(s.text(attr), "NC" + spatialLetters(std::clamp(rankOf(s[0]) - 2, 1, 3)));
}

/// A node on tensors that have their channels first, whose result goes back to the layout of `axes`.
Expr withChannelsFirst(const Site& s, std::string_view op, Exprs inputs, Attrs attrs, const Shape& axes,
                       DType dtype) {
  const Expr result = s.e.node(op, std::move(inputs), std::move(attrs),
                               Type::tensor(permuted(s.type().shape(), axes), dtype));
  return s.e.cast(s.e.transpose(result, inversePermutation(axes)), s.type().dtype());
}

Attrs attrsOf(const Window& window, const Shape& kernel) {
  Shape strides, dilations;
  for (const WindowAxis& axis : window.axes) {
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
  }
  Attrs attrs{{"pads", window.padding()}, {"strides", strides}};
  if (elementCount(kernel)) attrs = attrs.with("kernel_shape", kernel);
  return std::ranges::max(dilations) > 1 ? attrs.with("dilations", dilations) : attrs;
}

/// The operands with their axes in ONNX's order, and the attributes that all its convolutions share.
struct Convolution {
  Expr data, weight;
  Shape resultAxes;
  Window window;
  Attrs attrs;

  static std::optional<Convolution> of(const Site& s, const char* weightOrder) {
    const Window window = Window::of(s);
    const std::optional<Shape> data = imageAxes(s, "data_layout");
    const std::optional<Shape> weight =
        axesOf(s.text("kernel_layout"), weightOrder + spatialLetters(window.rank()));
    const std::optional<Shape> result = s.text("out_layout").empty() ? data : imageAxes(s, "out_layout");
    if (!data || !weight || !result || std::ranges::min(window.padding()) < 0) return std::nullopt;
    const Shape shape = permuted(shapeOf(s[1]), *weight);
    return Convolution{s.e.transpose(s[0], *data), s.e.transpose(s[1], *weight), *result, window,
                       attrsOf(window, {shape.begin() + 2, shape.end()}).with("group", window.groups)};
  }
};

/// The float type that the product is computed in; void if ONNX's operator would not do.
DType floatFor(const Site& s) {
  const DType result = s.type().dtype();
  if (!result.isFloat() || result == kFloat64) return kVoid;
  return dtypeOf(s[0]) == kFloat16 && dtypeOf(s[1]) == kFloat16 && result == kFloat16 ? kFloat16 : kFloat32;
}

Expr writeConvolution(const Site& s) {
  std::optional<Convolution> conv = Convolution::of(s, "OI");
  if (!conv) return {};
  // A depthwise weight may hold the input channels, and then the outputs for each.
  Shape shape = shapeOf(conv->weight);
  if (const int64_t outputs = s.type().shape()[conv->resultAxes[1]];
      shape[0] != outputs && elementCount(shape)) {
    shape[0] = outputs;
    shape[1] = 1;
    conv->weight = s.e.reshape(conv->weight, shape);
  }
  if (const DType real = floatFor(s); !real.isVoid()) {
    const Exprs inputs{s.e.cast(conv->data, real), s.e.cast(conv->weight, real)};
    return withChannelsFirst(s, "Conv", inputs, conv->attrs, conv->resultAxes, real);
  }
  const Exprs zeros = integerZeroPoints(s);
  if (zeros.empty()) return {};
  const Exprs inputs{conv->data, conv->weight, zeros[0], zeros[1]};
  return withChannelsFirst(s, "ConvInteger", inputs, conv->attrs, conv->resultAxes, kInt32);
}

Expr writeTransposedConvolution(const Site& s) {
  const DType real = floatFor(s);
  const std::optional<Convolution> conv = real.isVoid() ? std::nullopt : Convolution::of(s, "IO");
  if (!conv) return {};
  Shape extra = s.integers("output_padding");
  extra.resize(conv->window.rank());
  for (int i = 0; i < conv->window.rank(); ++i) {
    if (extra[i] >= conv->window.axes[i].stride) return {};
  }
  const Exprs inputs{s.e.cast(conv->data, real), s.e.cast(conv->weight, real)};
  return withChannelsFirst(s, "ConvTranspose", inputs, conv->attrs.with("output_padding", extra),
                           conv->resultAxes, real);
}

Expr writePooling(const Site& s, bool averages) {
  constexpr int64_t kPoolsBytes = 12, kDilatesAverages = 19;
  const std::optional<Shape> axes = imageAxes(s, "layout");
  const DType dtype = dtypeOf(s[0]);
  // float32 holds these exactly.
  const bool isNarrow = !averages && dtype.bits < 32;
  if (!axes || !(isCommonFloat(dtype) || isNarrow)) return {};
  const bool isDirect =
      isCommonFloat(dtype) || (dtype.isInteger() && dtype.bits == 8 && s.e.opset >= kPoolsBytes);
  const bool countsPadding = averages && s.flag("count_include_pad");

  Window window = Window::of(s);
  Shape kernel = s.integers("pool_size");
  kernel.resize(window.rank(), kernel.front());
  const Shape input = permuted(shapeOf(s[0]), *axes), output = permuted(s.type().shape(), *axes);
  for (int i = 0; i < window.rank(); ++i) {
    WindowAxis& axis = window.axes[i];
    // The two differ on a last window that starts in the padding, so `ceil_mode` becomes more padding.
    const int64_t reach = (output[2 + i] - 1) * axis.stride + axis.span(kernel[i]).integer();
    const int64_t overhang =
        input[2 + i] < 0 ? axis.stride - 1 : reach - (axis.before + input[2 + i] + axis.after);
    if (s.flag("ceil_mode") && overhang > 0) {
      if (countsPadding) return {};
      axis.after += overhang;
    }
    // ONNX does not say what a window gives that holds only padding.
    const int64_t widest = std::max(axis.before, axis.after);
    if (widest >= kernel[i] ||
        (axis.dilation > 1 && (widest > 0 || (averages && s.e.opset < kDilatesAverages))))
      return {};
  }
  const Attrs attrs = attrsOf(window, kernel);
  const Expr data = s.e.cast(s.e.transpose(s[0], *axes), isDirect ? dtype : kFloat32);
  return withChannelsFirst(s, averages ? "AveragePool" : "MaxPool", {data},
                           countsPadding ? attrs.with("count_include_pad", 1) : attrs, *axes, dtypeOf(data));
}

Expr writeAdaptivePooling(const Site& s, bool averages) {
  const std::optional<Shape> axes = imageAxes(s, "layout");
  const DType dtype = dtypeOf(s[0]);
  if (!axes || !isCommonFloat(dtype)) return {};
  const Expr data = s.e.transpose(s[0], *axes);
  const Shape output = permuted(s.type().shape(), *axes);
  if (elementCount(std::span(output).subspan(2)) == 1)
    return withChannelsFirst(s, averages ? "GlobalAveragePool" : "GlobalMaxPool", {data}, {}, *axes, dtype);
  Shape kernel;
  for (size_t axis = 2; axis < output.size(); ++axis) {
    const int64_t input = shapeOf(data)[axis];
    if (input < 0 || output[axis] < 0 || input % output[axis] != 0) return {};
    kernel.push_back(input / output[axis]);
  }
  return withChannelsFirst(s, averages ? "AveragePool" : "MaxPool", {data},
                           {{"kernel_shape", kernel}, {"strides", kernel}}, *axes, dtype);
}

/// Whether nearest resizing only repeats each pixel. Otherwise rounding errors decide some ties, and the
/// kernel's tables of positions keep them as they are.
bool repeatsPixels(const Shape& input, const Shape& output, const std::string& transformation,
                   const std::string& rounding) {
  const bool isExact = transformation == "asymmetric"
                           ? rounding.empty() || rounding == "floor"
                           : transformation == "half_pixel" && rounding.starts_with("round");
  return isExact && std::ranges::equal(input, output, [](int64_t from, int64_t to) {
           const Extent times = cancelledQuotient(Extent::ofDim(to), Extent::ofDim(from));
           return times.isConstant() && times * Extent::ofDim(from) == Extent::ofDim(to);
         });
}

Expr writeResize(const Site& s, const std::string& transformation, const std::string& rounding) {
  const std::optional<Shape> axes = imageAxes(s, "layout");
  const std::string& method = s.text("method");
  const bool isNearest = method == "nearest_neighbor", isCubic = method.ends_with("cubic");
  if (!axes || dtypeOf(s[0]) != kFloat32 || s.type().dtype() != kFloat32 || transformation.starts_with("tf_"))
    return {};
  // ONNX Runtime interpolates only images, and volumes linearly.
  if (isNearest ? !repeatsPixels(shapeOf(s[0]), s.type().shape(), transformation, rounding)
                : rankOf(s[0]) != 4 && (isCubic || rankOf(s[0]) != 5))
    return {};
  Attrs attrs{{"mode", isNearest ? "nearest"
                       : isCubic ? "cubic"
                                 : "linear"},
              {"coordinate_transformation_mode", isNearest ? "asymmetric" : transformation}};
  if (isNearest) attrs = attrs.with("nearest_mode", "floor");
  if (isCubic && !s.op().findAttr("cubic_alpha")) return {};
  if (isCubic)
    attrs = attrs.with("cubic_coeff_a", s.real("cubic_alpha"))
                .with("exclude_outside", s.integer("cubic_exclude"));
  const Exprs stored = resultSizes(s.e, s.call);
  Exprs sizes;
  for (const int64_t axis : *axes) sizes.push_back(stored[axis]);
  const Expr unused = unusedResizeInput(s.e);
  return withChannelsFirst(s, "Resize", {s.e.transpose(s[0], *axes), unused, unused, s.e.vectorOf(sizes)},
                           attrs, *axes, kFloat32);
}

Expr writeImageResize(const Site& s) {
  return writeResize(s, s.text("coordinate_transformation_mode"), s.text("rounding_method"));
}

}  // namespace

Expr unusedResizeInput(Emitter& e) {
  constexpr int64_t kOptionalInputs = 13;
  return e.opset >= kOptionalInputs ? omitted() : e.constant(Tensor::zeros(kFloat32, {0}));
}

void addWindows(Rules& rules) {
  for (const char* name : {"nn.conv1d", "nn.conv2d", "nn.conv3d", "qnn.conv2d"})
    rules[name] = writeConvolution;
  for (const char* name : {"nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose"})
    rules[name] = writeTransposedConvolution;
  for (const char* name : {"nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d"})
    rules[name] = [](const Site& s) { return writePooling(s, /*averages=*/false); };
  for (const char* name : {"nn.avg_pool1d", "nn.avg_pool2d", "nn.avg_pool3d"})
    rules[name] = [](const Site& s) { return writePooling(s, /*averages=*/true); };
  for (const char* name :
       {"nn.global_max_pool2d", "nn.adaptive_max_pool1d", "nn.adaptive_max_pool2d", "nn.adaptive_max_pool3d"})
    rules[name] = [](const Site& s) { return writeAdaptivePooling(s, /*averages=*/false); };
  for (const char* name :
       {"nn.global_avg_pool2d", "nn.adaptive_avg_pool1d", "nn.adaptive_avg_pool2d", "nn.adaptive_avg_pool3d"})
    rules[name] = [](const Site& s) { return writeAdaptivePooling(s, /*averages=*/true); };
  for (const char* name : {"image.resize1d", "image.resize2d", "image.resize3d", "dyn.image.resize2d"})
    rules[name] = writeImageResize;
  rules["nn.upsampling"] = [](const Site& s) {
    return writeResize(s, s.flag("align_corners") ? "align_corners" : "asymmetric", "");
  };
  rules["nn.upsampling3d"] = [](const Site& s) {
    return writeResize(s, s.text("coordinate_transformation_mode"), "");
  };
}

}  // namespace baton::onnx::lower
