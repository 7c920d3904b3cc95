#include "core/analysis/padding.h"

#include <algorithm>
#include <limits>

#include "core/analysis/calls.h"
#include "core/analysis/channels.h"
#include "core/ir/make.h"
#include "core/loop/arithmetic.h"
#include "core/ops/nn/layout.h"
#include "core/ops/nn/window.h"

namespace baton {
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

/// The value that the padded elements get, once it has been cast to their type.
std::optional<double> explicitPadValue(const Call& pad, const Expr& fill) {
  const DType dtype = pad.type().dtype();
  const std::optional<double> value = uniformValue(fill);
  if (!value || pad.read().text("pad_mode") != "constant" || !dtype.isComputable()) return std::nullopt;
  return uniformValue(makeConstant(Tensor::realScalar(fill->type().dtype(), *value).converted(dtype)));
}

}  // namespace

bool canAbsorbPadding(const OpDef& op) {
  return isConvolution(op) || isOneOf(op.name, {"nn.avg_pool1d", "nn.avg_pool2d", "nn.avg_pool3d",
                                                "nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d"});
}

std::optional<Attrs> foldedPadding(const Call& layer, const Call& pad, const Expr& fill) {
  const std::optional<double> value = explicitPadValue(pad, fill);
  const std::optional<Layout> layout = Layout::parse(layer.read().text(layoutAttribute(*layer.op)));
  if (!value || value != implicitPadValue(layer) || !layout) return std::nullopt;

  Window window = Window::of(layer.read());
  const std::string spatial = spatialLetters(window.rank());
  const std::span<const AttrValue> widths = pad.read().attr("pad_width").items();
  for (int axis = 0; axis < layout->rank(); ++axis) {
    const Shape width = widths[axis].integers();
    if (width == Shape{0, 0}) continue;
    const char letter = layout->axes()[axis].letter;
    const size_t position = spatial.find(letter);
    if (position == std::string::npos || layout->factor(letter) != 1 || std::min(width[0], width[1]) < 0)
      return std::nullopt;
    window.axes[position].before += width[0];
    window.axes[position].after += width[1];
  }
  const Attrs changes{{"padding", window.padding()}};
  return layer.op->findAttr("count_include_pad") ? changes.with("count_include_pad", true) : changes;
}

}  // namespace baton
