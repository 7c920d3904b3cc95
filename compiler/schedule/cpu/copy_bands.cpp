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

class CopyBands {
 public:
  CopyBands(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction, const Dot& dot)
      : builder_(builder),
        simplifier_(builder.simplifier),
        nest_(nest),
        shape_(shapeOfBands(contraction, dot, simplifier_)),
        outer_(contraction.rows.begin(), contraction.rows.begin() + static_cast<int64_t>(shape_.axis)),
        axis_(contraction.rows[shape_.axis]),
        unit_(shape_.axis + 1 == contraction.rows.size() ? tuning::kShortestTiledBand : 1),
        weightBytes_(product(extentsOf(contraction.columns)) * product(extentsOf(contraction.depth)) *
                     dot.right.bytes()) {}

  /// Whether the weights, which every band passes over, stay in L2, and neighbouring bands share few slices.
  bool areCheap() const {
    if (!weightBytes_.isConstant() || !shape_.halo.isConstant() || !shape_.stride.isConstant()) return false;
    const int64_t haloBytes = shape_.halo.integer() * estimate(shape_.sliceBytes, tuning::kTypicalImageSide);
    return weightBytes_.integer() <= tuning::residentBytes(builder_.cpu) && haloBytes <= room() / 2;
  }

  /// Whether a copy of the whole would outgrow L2. If that is not known yet, a second variant is worth its
  /// compile time only if threads could gain by sharing out the weights of a small input.
  Scalar areNeeded() const {
    const Scalar bytes = images() * axis_.extent * shape_.stride * shape_.sliceBytes;
    return bytes > 2 * room() || (!bytes.isConstant() && weightBytes_.integer() <= 2 * builder_.cpu.l1Bytes);
  }

  void emit(ScheduleNest scheduleBand) {
    builder_.remarks.chose("to copy its input a band at a time");
    const Scalar fitting = (room() / max(shape_.sliceBytes, 1) - shape_.halo) / shape_.stride / unit_;
    const Scalar most = builder_.decide(clamp(fitting, 1, tuning::kLongestBand), tuning::kLongestBand);
    const Scalar units = builder_.decide(ceilDiv(axis_.extent, unit_));
    const Scalar fewest = builder_.decide(ceilDiv(units, max(most, 1)));
    const Scalar bands = builder_.decide(min(builder_.evenParts(images(), fewest), units));
    const int64_t bound = simplifier_.bounds(most).high;
    Index counts = extentsOf(outer_);
    counts.push_back(bands);
    builder_.spread(counts, tuning::kCyclesWorthThreads, [&](Index at) {
      const auto startOf = [&](const Scalar& band) { return builder_.decide(band * units / max(bands, 1)); };
      const Scalar first = startOf(at.back());
      // No band exceeds `most`. Saying so lets a plan reserve its memory.
      const Scalar count = builder_.decide(min(startOf(at.back() + 1) - first, most), bound);
      at.back() = first * unit_;
      scheduleBand(bandAt(at, builder_.decide(min(count * unit_, axis_.extent - at.back()), bound * unit_)));
    });
  }

 private:
  int64_t room() const { return tuning::chunkBytes(builder_.cpu); }
  Scalar images() const { return product(extentsOf(outer_)); }

  Nest bandAt(Index start, const Scalar& size) {
    const Axis local{simplifier_.freshVar("i", size), size};
    start.back() = start.back() + local.var;
    Index moved = varsOf(outer_);
    Axes axes;
    for (const Axis& axis : nest_.axes) {
      if (!anyMentions(moved, axis.var)) axes.push_back(same(axis.var, axis_.var) ? local : axis);
    }
    moved.push_back(axis_.var);
    const auto placed = [&](const Scalar& value) { return simplifier_(substitute(value, moved, start)); };
    return {axes, nest_.target, placed(nest_.position), placed(nest_.value), placed(nest_.predicate)};
  }

  ScheduleBuilder& builder_;
  loop::Simplifier& simplifier_;
  const Nest& nest_;
  const BandShape shape_;
  const Axes outer_;
  const Axis axis_;
  /// Along the last axis, a band is a multiple of the usual heights of register tiles.
  const int64_t unit_;
  const Scalar weightBytes_;
};

}  // namespace

void scheduleInCopyBands(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction,
                         const Dot& dot, ScheduleNest scheduleBand, loop::Builder::Body whole) {
  Index rightAxes = varsOf(contraction.depth);
  std::ranges::copy(varsOf(contraction.columns), std::back_inserter(rightAxes));
  if (!builder.techniques.bands || builder.isSerial() || !dot.sum.isFloat() || contraction.rows.empty() ||
      !contraction.batch.empty() || !isConstantOver(contraction.right, rightAxes) ||
      !needsCopyOfLeft(builder, contraction, dot))
    return whole();
  // A matrix of open height may have one row, as when generating, and its copy is only a conversion.
  if (contraction.depth.size() == 1 && !product(extentsOf(contraction.rows)).isConstant()) return whole();
  CopyBands bands(builder, nest, contraction, dot);
  builder.vary(bands.areCheap() ? bands.areNeeded() : false, [&] { bands.emit(scheduleBand); }, whole);
}

}  // namespace baton::schedule
