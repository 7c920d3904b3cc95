#include "core/ops/nn/window.h"

#include <algorithm>

#include "core/ops/attributes.h"

namespace baton {
namespace {

/// Gradient operators print an empty `dilation`, and importers give 1-D operators a spare 1.
std::vector<int64_t> steps(const AttrReader& call, std::string_view attr, int rank) {
  if (!call.op().findAttr(attr)) return std::vector<int64_t>(rank, 1);
  std::vector<int64_t> values = ops::integersFrom(call, attr, 1);
  if (values.empty() && attr != "strides") values.assign(rank, 1);
  if (rank == 1 && values.size() == 2 && values[1] == 1) values.pop_back();
  ops::requireCount(attr, values.size(), rank);
  return values;
}

}  // namespace

std::vector<int64_t> Window::paddingOf(const AttrReader& call, int rank) {
  // A transposed convolution's padding crops its result, so a negative one has a meaning.
  const bool crops = call.op().findAttr("output_padding") != nullptr;
  const std::vector<int64_t> written =
      ops::integersFrom(call, "padding", crops ? -ops::kLargestAttribute : 0);
  const int count = static_cast<int>(written.size());
  if (count != 1 && count != rank && count != 2 * rank) {
    throw RelationError{
        Fault::InvalidAttribute,
        onAttr("padding").helping("give one number for all sides, one for each axis, or every axis's start "
                                  "and then every axis's end"),
        strFormat("`padding` has {}, but the window has {} spatial {}", counted(count, "number"), rank,
                  rank == 1 ? "axis" : "axes")};
  }
  std::vector<int64_t> values;
  for (int side = 0; side < 2 * rank; ++side) values.push_back(written[side % count]);
  return values;
}

int spatialRank(const OpDef& op) {
  const AttrSpec* strides = op.findAttr("strides");
  BATON_CHECK(strides && strides->fallback, "a window operator has default strides");
  return static_cast<int>(strides->fallback->items().size());
}

Window Window::of(const AttrReader& call) {
  const int rank = spatialRank(call.op());
  const std::vector<int64_t> strides = steps(call, "strides", rank), padding = paddingOf(call, rank),
                             dilation = steps(
                                 call, call.op().findAttr("dilations") ? "dilations" : "dilation", rank);
  Window window;
  for (int i = 0; i < rank; ++i)
    window.axes.push_back({strides[i], dilation[i], padding[i], padding[rank + i]});
  if (call.op().findAttr("groups")) window.groups = ops::integerFrom(call, "groups", 1);
  return window;
}

bool Window::isPadded() const {
  return std::any_of(axes.begin(), axes.end(),
                     [](const WindowAxis& axis) { return axis.before != 0 || axis.after != 0; });
}

std::vector<int64_t> Window::padding() const {
  std::vector<int64_t> values;
  for (const WindowAxis& axis : axes) values.push_back(axis.before);
  for (const WindowAxis& axis : axes) values.push_back(axis.after);
  return values;
}

Index Window::outputExtents(OpContext& ctx, const Index& input, const Index& taps, bool roundUp,
                            int arg) const {
  Index padded, spans, extents;
  Scalar fits = true;
  for (int i = 0; i < rank(); ++i) {
    padded.push_back(input[i] + (axes[i].before + axes[i].after));
    spans.push_back(axes[i].span(taps[i]));
    const Scalar room = padded[i] - spans[i] + (roundUp ? axes[i].stride - 1 : 0);
    fits = fits && room >= 0;
    extents.push_back(floorDiv(room, axes[i].stride) + 1);
  }
  Blame blame = onArg(arg).helping("check the layout, or add `padding`");
  blame.passesTvm = true;
  ctx.require(fits, Fault::ShapeMismatch, blame, "the window covers {}, but the padded input is only {}",
              shapeText(spans), shapeText(padded));
  return extents;
}

Index Window::sources(const Index& output, const Index& tap) const {
  Index input;
  for (int i = 0; i < rank(); ++i) input.push_back(axes[i].source(output[i], tap[i]));
  return input;
}

Scalar Window::sumOverReaders(const Index& input, const Index& outputs, const Index& taps,
                              FunctionRef<Scalar(const Index&, const Index&)> term) const {
  // Without dilation, only one tap in `stride` can land on a given position.
  Index candidates;
  for (int i = 0; i < rank(); ++i)
    candidates.push_back(axes[i].dilation == 1 ? ceilDiv(taps[i], axes[i].stride) : taps[i]);
  return sum(candidates, [&](const Index& candidate) {
    Index output, tap;
    Scalar reads = true;
    for (int i = 0; i < rank(); ++i) {
      const WindowAxis& axis = axes[i];
      const Scalar padded = input[i] + axis.before;
      if (axis.dilation == 1) {
        tap.push_back(floorMod(padded, axis.stride) + candidate[i] * axis.stride);
        output.push_back(floorDiv(padded, axis.stride) - candidate[i]);
        reads = reads && (taps[i] % axis.stride == 0 || tap[i] < taps[i]);
      } else {
        const Scalar start = padded - candidate[i] * axis.dilation;
        tap.push_back(candidate[i]);
        output.push_back(floorDiv(start, axis.stride));
        reads = reads && floorMod(start, axis.stride) == 0;
      }
      reads = reads && inRange(output[i], outputs[i]);
    }
    const Scalar value = term(output, tap);
    return when(reads, value, loop::cast(value.dtype(), 0));
  });
}

}  // namespace baton
