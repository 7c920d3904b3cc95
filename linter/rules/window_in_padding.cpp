#include "core/analysis/channels.h"
#include "core/ops/nn/layout.h"
#include "core/ops/nn/window.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

/// The extents of the spatial axes, in order.
Shape spatialExtents(const Shape& shape, const std::string& layoutText, int rank) {
  const std::optional<Layout> layout = Layout::parse(layoutText);
  Shape extents;
  for (const char letter : spatialLetters(rank)) {
    const bool plain = layout && layout->rank() == std::ssize(shape) && layout->find(letter) >= 0 &&
                       layout->factor(letter) == 1;
    extents.push_back(plain ? shape[layout->find(letter)] : kAnyDim);
  }
  return extents;
}

Shape tapsOf(const Call& call, int rank) {
  if (!call.op->findAttr("pool_size"))
    return spatialExtents(call.arg(1)->type().shape(), call.read().text("kernel_layout"), rank);
  Shape taps = call.read().integers("pool_size");
  taps.resize(rank, taps.empty() ? kAnyDim : taps.front());
  return taps;
}

/// Says how the first such window misses the input; empty if there is none.
std::string findBlindWindow(const Call& call) {
  const Window window = Window::of(call.read());
  if (!window.isPadded() && !call.attrs.isSet("ceil_mode")) return "";
  const std::string& layout = call.read().text(layoutAttribute(*call.op));
  const Shape taps = tapsOf(call, window.rank()),
              input = spatialExtents(call.arg(0)->type().shape(), layout, window.rank());
  const Shape output = spatialExtents(call.type().shape(), resultLayout(call), window.rank());
  for (int i = 0; i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    const char letter = spatialLetters(window.rank())[i];
    const std::optional<int64_t> span = taps[i] > 0 ? axis.span(taps[i]).known() : std::nullopt;
    if (span && axis.before >= *span)
      return strFormat("the first window on axis {} spans {}, and the padding before it is {}", letter, *span,
                       axis.before);
    const std::optional<int64_t> last =
        output[i] > 0 && input[i] > 0 ? axis.source(output[i] - 1, 0).known() : std::nullopt;
    if (last && *last >= input[i])
      return strFormat("the last window on axis {} starts at {}, and the input ends at {}", letter, *last,
                       input[i] - 1);
  }
  return "";
}

void check(LintContext& ctx) {
  const LintContext::OperatorNames windowed = {
      "nn.conv1d",     "nn.conv2d",     "nn.conv3d",     "qnn.conv2d",    "nn.max_pool1d", "nn.max_pool2d",
      "nn.max_pool3d", "nn.avg_pool1d", "nn.avg_pool2d", "nn.avg_pool3d", "qnn.avg_pool2d"};
  // ONNX leaves out a last window of `ceil_mode` that misses the input, so an imported pooling is sliced.
  PointerSet sliced;
  for (const Call* slice : ctx.calls({"strided_slice", "dyn.strided_slice"}))
    sliced.insert(&ctx.graph.valueOf(*slice->arg(0)));
  for (const Call* call :
       ctx.calls(windowed, [](const Call& candidate) { return !findBlindWindow(candidate).empty(); })) {
    if (sliced.contains(call) && call->attrs.isSet("ceil_mode")) continue;
    const SourceRange range = call->attrs.find("padding")
                                  ? ctx.program.module.source->attrValueRange(*call, "padding")
                                  : ctx.head(*call);
    ctx.report(range, "a window of `{}` lies wholly in the padding: {}", call->op->name,
               findBlindWindow(*call));
  }
}

}  // namespace

Rule window_in_padding_rule() {
  return {
      .name = "window-in-padding",
      .group = RuleGroup::Bugs,
      .summary = "A window of a convolution or pooling lies wholly in the padding.",
      .why =
          "Such an output sees none of the input: a maximum gives the lowest value of its type, and an "
          "average may divide by zero. The padding was probably meant for a larger kernel.",
      .bad = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32]) {
  nn.max_pool2d(%x, pool_size=[2, 2], padding=[2, 2])
})",
      .good = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32]) {
  nn.max_pool2d(%x, pool_size=[3, 3], padding=[1, 1])
})",
      .check = check,
  };
}

}  // namespace baton::rules
