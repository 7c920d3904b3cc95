#include "compiler/schedule/cpu/copy_bands.h"

#include <algorithm>

#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/windows.h"
#include "compiler/schedule/cpu/operands.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

/// Bands take one position of each row axis before `axis`, some of that one, and all of the rest.
struct BandShape {
  size_t axis = 0;
  /// A band of `n` positions reads `n * stride + halo` slices of the input, each of this many bytes.
  Scalar stride = 1, halo = 0, sliceBytes;
};

BandShape shapeOfBands(const Contraction& contraction, const Dot& dot, loop::Simplifier& simplifier) {
  const Axes& rows = contraction.rows;
  const std::vector<SlidingWindow> windows =
      findWindows(contraction.left, rows, contraction.depth, simplifier);
  BandShape shape{.axis = rows.size() - std::min<size_t>(rows.size(), 2), .sliceBytes = dot.left.bytes()};
  if (!windows.empty()) {
    const SlidingWindow& first = windows.front();
    shape.axis = std::ranges::find_if(rows, [&](const Axis& row) { return same(row.var, first.row.var); }) -
                 rows.begin();
    shape.stride = first.stride;
    shape.halo = simplifier(max((first.tap.extent - 1) * first.dilation + 1 - first.stride, 0));
  }
  for (const Axis& row : std::span(rows).subspan(shape.axis + 1)) {
    const auto window =
        std::ranges::find_if(windows, [&](const auto& w) { return same(w.row.var, row.var); });
    shape.sliceBytes = shape.sliceBytes * (window == windows.end() ? row.extent : window->length());
  }
  for (const Axis& axis : contraction.depth) {
    if (std::ranges::none_of(windows, [&](const auto& w) { return same(w.tap.var, axis.var); }))
      shape.sliceBytes = shape.sliceBytes * axis.extent;
  }
  shape.sliceBytes = simplifier(shape.sliceBytes);
  return shape;
}

bool repaysBands(const ScheduleBuilder& builder, const Contraction& contraction, const Dot& dot,
                 const BandShape& shape) {
  const Scalar weightBytes =
      product(extentsOf(contraction.columns)) * product(extentsOf(contraction.depth)) * dot.right.bytes();
  if (!weightBytes.isConstant() || !shape.halo.isConstant() || !shape.stride.isConstant()) return false;
  const Scalar& extent = contraction.rows[shape.axis].extent;
  const Scalar slices = product(extentsOf({contraction.rows.begin(),
                                           contraction.rows.begin() + static_cast<int64_t>(shape.axis)})) *
                        extent * shape.stride;
  const int64_t room = tuning::chunkBytes(builder.cpu);
  // An open image is taken to be as large as others with so many channels are.
  const int64_t haloBytes = shape.halo.integer() * estimate(shape.sliceBytes, tuning::kTypicalImageSide);
  return weightBytes.integer() <= tuning::residentBytes(builder.cpu) && haloBytes <= room / 2 &&
         (slices * shape.sliceBytes).known().value_or(INT64_MAX) > 2 * room;
}

}  // namespace

bool scheduleInCopyBands(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction,
                         const Dot& dot, FunctionRef<void(const Nest&)> scheduleBand) {
  loop::Simplifier& simplifier = builder.simplifier;
  Index rightAxes = varsOf(contraction.depth);
  std::ranges::copy(varsOf(contraction.columns), std::back_inserter(rightAxes));
  if (!builder.techniques.bands || builder.isSerial() || !dot.sum.isFloat() || contraction.rows.empty() ||
      !contraction.batch.empty() || !isConstantOver(contraction.right, rightAxes) ||
      !needsCopyOfLeft(builder, contraction, dot))
    return false;
  const BandShape shape = shapeOfBands(contraction, dot, simplifier);
  if (!repaysBands(builder, contraction, dot, shape)) return false;

  const Axis& axis = contraction.rows[shape.axis];
  const Axes outer(contraction.rows.begin(), contraction.rows.begin() + static_cast<int64_t>(shape.axis));
  // Along the last axis, a band is a multiple of the usual heights of register tiles.
  const int64_t unit = shape.axis + 1 == contraction.rows.size() ? tuning::kShortestTiledBand : 1;
  const Scalar fitting =
      (tuning::chunkBytes(builder.cpu) / max(shape.sliceBytes, 1) - shape.halo) / shape.stride / unit;
  const Scalar most = builder.decide(clamp(fitting, 1, tuning::kLongestBand), tuning::kLongestBand);
  const Scalar units = builder.decide(ceilDiv(axis.extent, unit)), images = product(extentsOf(outer));
  const Scalar bands =
      builder.decide(min(builder.evenParts(images, builder.decide(ceilDiv(units, max(most, 1)))), units));
  Index counts = extentsOf(outer);
  counts.push_back(bands);
  builder.remarks.chose("to copy its input a band at a time");
  builder.spread(counts, tuning::kCyclesWorthThreads, [&](Index at) {
    const auto startOf = [&](const Scalar& band) { return builder.decide(band * units / max(bands, 1)); };
    const Scalar first = startOf(at.back());
    const Scalar count =
        builder.decide(min(startOf(at.back() + 1) - first, most), simplifier.bounds(most).high);
    const Scalar size =
        builder.decide(min(count * unit, axis.extent - first * unit), simplifier.bounds(most).high * unit);
    const Axis local{simplifier.freshVar("i", size), size};
    at.back() = first * unit + local.var;
    Index moved = varsOf(outer);
    moved.push_back(axis.var);
    Axes axes;
    for (const Axis& old : nest.axes) {
      if (same(old.var, axis.var) || !anyMentions(moved, old.var))
        axes.push_back(same(old.var, axis.var) ? local : old);
    }
    const auto placed = [&](const Scalar& value) { return simplifier(substitute(value, moved, at)); };
    scheduleBand({axes, nest.target, placed(nest.position), placed(nest.value), placed(nest.predicate)});
  });
  return true;
}

}  // namespace baton::schedule
