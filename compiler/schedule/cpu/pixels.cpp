#include "compiler/schedule/cpu/pixels.h"

#include <algorithm>
#include <cmath>

#include "compiler/schedule/cpu/tile.h"

namespace baton::schedule {
namespace {

/// The positions along an axis, from `begin` up to `end`, outside which a value is zero.
struct Support {
  Scalar begin, end;
};

/// Takes the bounds along the axis out of the value. A bound that is known only at run time must not depend
/// on `axes`, and within a task it may depend on that task, so it stays there.
Support takeBounds(ScheduleBuilder& builder, Scalar& value, const Axis& along, const Index& axes) {
  loop::Simplifier& simplifier = builder.simplifier;
  Support support{0, along.extent};
  Index bounds;
  forEachNode(value, [&](const Scalar& part) {
    if ((part.op() != Opcode::Lt && part.op() != Opcode::Le) || part.operand(0).dtype() != kInt64) return;
    const Scalar slack = simplifier(part.operand(1) - part.operand(0) - (part.op() == Opcode::Lt ? 1 : 0));
    const Scalar slope = simplifier.stride(slack, along.var);
    if (!slope.is(1) && !slope.is(-1)) return;
    const Scalar atStart = simplifier(slack - slope * along.var);
    if (!atStart.isConstant() && (builder.isSerial() || !isInvariant(atStart, value, axes))) return;
    if (!simplifier(substitute(value, Index{part}, Index{false})).is(0)) return;
    bounds.push_back(part);
    if (slope.is(1)) {
      support.begin = simplifier(max(support.begin, -atStart));
    } else {
      support.end = simplifier(min(support.end, atStart + 1));
    }
  });
  value = substitute(value, bounds, Index(bounds.size(), true));
  return support;
}

Scalar flattened(const Index& index, const Axes& axes) {
  Scalar position = 0;
  for (size_t i = 0; i < axes.size(); ++i) position = position * axes[i].extent + index[i];
  return position;
}

}  // namespace

std::optional<PixelOperand> PixelOperand::of(ScheduleBuilder& builder, const Contraction& contraction,
                                             const Scalar& value, int64_t longestPart, int group) {
  loop::Simplifier& simplifier = builder.simplifier;
  if (!product(extentsOf(contraction.depth)).isConstant()) return std::nullopt;
  PixelOperand operand;
  operand.value_ = simplifier(value);
  const std::vector<SlidingWindow> windows =
      findWindows(contraction.left, contraction.rows, contraction.depth, simplifier);
  // An open image is taken to be a feature map of this many pixels, whatever its rank.
  constexpr double kOpenPixels = 4096;
  const int64_t openSize = std::llround(std::pow(kOpenPixels, 1.0 / std::max<double>(1, windows.size())));
  Axes outer = contraction.batch;
  outer.insert(outer.end(), contraction.rows.begin(), contraction.rows.end());
  Index allAxes = varsOf(outer);
  std::ranges::copy(varsOf(contraction.depth), std::back_inserter(allAxes));
  for (const Axis& axis : outer) {
    const auto window =
        std::ranges::find_if(windows, [&](const auto& w) { return same(w.row.var, axis.var); });
    if (window != windows.end()) {
      operand.addWindow(builder, *window, allAxes, openSize);
    } else if (mentions(operand.value_, axis.var)) {
      operand.pixels_.push_back(axis);
      operand.index_.push_back(axis.var);
    }
    if (!operand.pixels_.empty()) allAxes.push_back(operand.pixels_.back().var);
  }
  std::ranges::copy_if(contraction.depth, std::back_inserter(operand.channels_),
                       [&](const Axis& axis) { return !anyMentions(varsOf(operand.taps_), axis.var); });
  std::ranges::stable_sort(operand.channels_, std::greater(), [&](const Axis& axis) {
    return distanceAlong(operand.value_, axis.var, simplifier);
  });
  if (operand.channels_.empty() || operand.channels_.back().extent.integer() % group != 0)
    return std::nullopt;

  const int64_t groups = product(extentsOf(operand.channels_)).integer() / group;
  const int64_t fewest = ceilingOf(groups * group, longestPart);
  for (operand.parts_ = fewest; operand.parts_ < 4 * fewest; ++operand.parts_) {
    if (groups % operand.parts_ == 0) return operand;
  }
  return std::nullopt;
}

void PixelOperand::addWindow(ScheduleBuilder& builder, const SlidingWindow& window, const Index& allAxes,
                             int64_t openSize) {
  loop::Simplifier& simplifier = builder.simplifier;
  const Scalar length = simplifier(window.length());
  const Axis padded{simplifier.freshVar("x", length), length};
  value_ = simplifier(window.at(value_, padded.var));
  const auto [begin, end] = takeBounds(builder, value_, padded, allAxes);
  const Scalar extent = simplifier(max(end - begin, 0));
  pixels_.push_back({simplifier.freshVar("pixel", extent), extent});
  value_ = simplifier(substitute(value_, Index{padded.var}, Index{pixels_.back().var + begin}));
  taps_.push_back(window.tap);
  index_.push_back(window.row.var * window.stride + window.tap.var * window.dilation - begin);
  if (same(extent, length)) return;
  isInside_ = isInside_ && inRange(index_.back(), extent);
  const auto inside = static_cast<double>(extent.known().value_or(openSize));
  // Where the image is open, the padding after it is taken to be like that before it.
  const double padding = simplifier(length - extent).known().value_or(2 * begin.known().value_or(0));
  paddedShare_ *= 1 + padding / std::max(inside, 1.0);
}

Axes PixelOperand::depth() const {
  Axes axes = taps_;
  axes.insert(axes.end(), channels_.begin(), channels_.end());
  return axes;
}

Scalar PixelOperand::rowAt(const Scalar& tap) const {
  const Scalar row = flattened(index_, pixels_) * parts_ + tap % parts_;
  return substitute(select(isInside_, row, rows()), varsOf(taps_), unflatten(tap / parts_, extentsOf(taps_)));
}

Buffer PixelOperand::bufferFor(const ScheduleBuilder& builder, const Scalar& rows) const {
  const int lanes = builder.lanesFor(value_.dtype());
  // An odd number of vectors keeps the rows of a tile from colliding in the cache.
  return Buffer("pixels", value_.dtype(), {rows, (ceilingOf(partLength(), lanes) | 1) * lanes});
}

Buffer PixelOperand::allocate(ScheduleBuilder& builder) const {
  const Scalar padding = paddingRow();
  Buffer buffer =
      bufferFor(builder, builder.boundedShape({builder.simplifier(rows() + (padding.isNull() ? 0 : 1))})[0]);
  builder.append({.kind = loop::Stmt::Kind::Allocate, .buffer = buffer});
  if (padding.isNull()) return buffer;
  const int lanes = builder.lanesFor(buffer.dtype());
  builder.count(buffer.dim(1) / lanes, [&](const Scalar& vector) {
    builder.store(buffer, {padding, vector * lanes}, Scalar::ofInteger(buffer.dtype().withLanes(lanes), 0));
  });
  return buffer;
}

void PixelOperand::copyInto(ScheduleBuilder& builder, const Buffer& buffer) const {
  Axes axes = pixels_;
  axes.insert(axes.end(), channels_.begin(), channels_.end());
  const Scalar channel = flattened(varsOf(channels_), channels_);
  const Scalar row = flattened(varsOf(pixels_), pixels_) * parts_ + channel / partLength();
  builder.fill(buffer, axes, {row, channel % partLength()}, value_);
}

bool PixelOperand::hasContiguousChannels(ScheduleBuilder& builder) const {
  const Axis& last = channels_.back();
  const int lanes = builder.lanesFor(value_.dtype());
  return isContiguousAlong(value_, last.var, builder.simplifier) &&
         (channels_.size() == 1 || (last.extent.integer() % lanes == 0 && partLength() % lanes == 0));
}

Scalar PixelOperand::element(const Scalar& row, const Scalar& channel) const {
  loop::Rewriter place;
  place.replace(varsOf(pixels_), unflatten(row / parts_, extentsOf(pixels_)));
  place.replace(varsOf(channels_), unflatten(row % parts_ * partLength() + channel, extentsOf(channels_)));
  return place(value_);
}

}  // namespace baton::schedule
