#include <algorithm>
#include <limits>

#include "core/loop/arithmetic.h"
#include "core/ops/nn/layout.h"
#include "core/ops/nn/window.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

/// The value that the operator's own padding stands for, if it has one.
std::optional<double> implicitPadValue(const Call& call) {
  const DType dtype = call.arg(0)->type().dtype();
  if (call.op->name == "qnn.conv2d") return uniformValue(call.arg(2));
  if (isConvolution(*call.op)) return 0;
  // A last window that runs past the padding would be cut at another place.
  if (call.read().flag("ceil_mode")) return std::nullopt;
  if (call.op->findAttr("count_include_pad")) {
    const bool countsAll = call.read().flag("count_include_pad") || !Window::of(call.read()).isPadded();
    return countsAll ? std::optional(0.0) : std::nullopt;
  }
  if (dtype == kFloat32) return std::numeric_limits<float>::lowest();
  return dtype.isInteger() ? std::optional<double>(loop::lowest(dtype).integer()) : std::nullopt;
}

Expr absorbPad(const Call& call) {
  const Call* pad = asCallAmong(call.arg(0), {"nn.pad"});
  if (!pad || pad->read().text("pad_mode") != "constant" || !pad->type().dtype().isComputable()) return {};
  const std::optional<double> value = uniformValue(makeCast(pad->arg(1), pad->type().dtype()));
  const std::optional<Layout> layout = Layout::parse(call.read().text(layoutAttribute(*call.op)));
  if (!value || value != implicitPadValue(call) || !layout) return {};

  Window window = Window::of(call.read());
  const std::string spatial = spatialLetters(window.rank());
  const std::span<const AttrValue> widths = pad->read().attr("pad_width").items();
  for (int axis = 0; axis < layout->rank(); ++axis) {
    const Shape width = widths[axis].integers();
    if (width == Shape{0, 0}) continue;
    const char letter = layout->axes()[axis].letter;
    const size_t position = spatial.find(letter);
    if (position == std::string::npos || layout->factor(letter) != 1 || std::min(width[0], width[1]) < 0)
      return {};
    window.axes[position].before += width[0];
    window.axes[position].after += width[1];
  }
  Attrs changes{{"padding", window.padding()}};
  if (call.op->findAttr("count_include_pad")) changes = changes.with("count_include_pad", true);
  return withData(call, pad->arg(0), changes);
}

}  // namespace

Pass foldExplicitPadding() {
  return rewritePass(
      {"FoldExplicitPadding",
       0,
       {},
       "Moves an `nn.pad` into the convolution or pooling that would pad with the same value."},
      {onCalls({"nn.conv1d", "nn.conv2d", "nn.conv3d", "qnn.conv2d", "nn.avg_pool1d", "nn.avg_pool2d",
                "nn.avg_pool3d", "nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d"},
               absorbPad)});
}

}  // namespace baton::passes
