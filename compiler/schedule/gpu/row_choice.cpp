#include "compiler/schedule/gpu/row_choice.h"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/schedule/gpu/elementwise.h"
#include "compiler/schedule/gpu/rows.h"
#include "compiler/schedule/gpu/variants.h"
#include "core/support/strings.h"

namespace baton::gpu {
namespace {

/// What open sizes are planned as: a number of rows, and the threads that each has work for.
struct RowPlan {
  int64_t rows, threads;
};
constexpr RowPlan kFewLongRows{tuning::kFewRows, tuning::kBlockThreads};
constexpr RowPlan kManyLongRows{tuning::kVeryLarge, tuning::kBlockThreads};
constexpr RowPlan kWarpRows{tuning::kVeryLarge, kWarpThreads};

int powerOfTwoFor(int64_t wanted, int most) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(wanted, 1, most)));
}

/// The axes that the most work is shared along.
Axes longestAxes(Grid& grid, const RowSpace& space) {
  const auto lengthOf = [&](const Axes& axes) {
    return grid.plannedSize(grid.sizeOf(axes), tuning::kVeryLarge);
  };
  Axes longest = space.columns;
  for (const Scalar& reduction : space.reductions) {
    if (lengthOf(axesOf(reduction)) >= lengthOf(longest)) longest = axesOf(reduction);
  }
  return longest;
}

int64_t plannedVaryingLength(const Scalar& length) {
  if (length.op() != Opcode::Mul) return length.known().value_or(tuning::kVaryingExtent);
  return std::min(plannedVaryingLength(length.operand(0)), tuning::kVeryLarge) *
         std::min(plannedVaryingLength(length.operand(1)), tuning::kVeryLarge);
}

/// A nest that reduces, and the ways to launch it.
class Rows {
 public:
  Rows(Grid& grid, const Nest& nest) : Rows(grid, nest, RowSpace::of(nest)) {}
  Rows(Grid& grid, Nest nest, RowSpace space)
      : grid_(grid), nest_(std::move(nest)), space_(std::move(space)) {}

  /// Whether one thread for each result is enough.
  bool needsNoSharing(const RowPlan& plan) const {
    const RowMapping mapping = mappingFor(plan);
    const bool isShort = plannedLength(plan) < tuning::kShortestSharedRow;
    const bool isUnshared = mapping.threadsPerRow == 1 && mapping.isAcrossRows;
    return space_.columns.empty() && (isShort || isUnshared);
  }

  void scheduleAsFew() const {
    scheduleVariants(grid_, std::array{splitVariant(), otherSizes(kFewLongRows)});
  }

  void schedule() const {
    // Rows that lie along memory are shared by their length, and the others by how many there are.
    const bool lengthLeads =
        !length_.isConstant() && grid_.isKnownToHost(length_) && !mappingFor(kFewLongRows).isAcrossRows;
    std::vector<Variant> variants{splitVariant()};
    lengthLeads ? addLengthVariants(variants) : addCountVariants(variants);
    scheduleVariants(grid_, variants);
  }

 private:
  int64_t plannedLength(const RowPlan& plan) const {
    const auto isUsed = [&](const Axis& axis) { return mentions(length_, axis.var); };
    if (std::ranges::any_of(nest_.axes, isUsed)) return plannedVaryingLength(length_);
    const int64_t vectors = plan.threads * tuning::kRowVectorsPerThread;
    return grid_.plannedSize(length_, vectors * rowVectorWidth(grid_, nest_, axes_));
  }

  RowMapping mappingFor(const RowPlan& plan) const {
    const Target& target = grid_.target;
    const int64_t rows = std::max<int64_t>(grid_.plannedSize(count_, plan.rows), 1),
                  length = plannedLength(plan);
    const Scalar& term = space_.reductions.back();
    const bool isAcrossRows = !space_.rows.empty() && grid_.isContiguousAlong(term, space_.rows.back()) &&
                              !grid_.isContiguousAlong(term, axesOf(term).back()) && rows >= kWarpThreads;
    const int64_t affordable = target.smCount * tuning::kRowThreadsPerSm / rows;
    if (isAcrossRows) {
      const int64_t wanted = std::min(affordable, length / tuning::kRowVectorsPerThread);
      const int threadsPerRow = powerOfTwoFor(wanted, target.mostThreads / kWarpThreads);
      return {std::max(kWarpThreads, tuning::kBlockThreads / threadsPerRow), threadsPerRow, isAcrossRows};
    }
    const int64_t vectors = ceilingOf(length, rowVectorWidth(grid_, nest_, axes_));
    const int64_t toShareVectors = ceilingOf(vectors, tuning::kRowVectorsPerThread);
    const int64_t toFillWarp = std::min({vectors, affordable, int64_t{kWarpThreads}});
    const int threadsPerRow = powerOfTwoFor(std::max(toShareVectors, toFillWarp), target.mostThreads);
    const int64_t evenShare = rows * threadsPerRow / target.smCount / tuning::kRowBlocksPerSm;
    const int blockThreads = powerOfTwoFor(std::max<int64_t>(evenShare, kWarpThreads), tuning::kBlockThreads);
    return {std::max(blockThreads / threadsPerRow, 1), threadsPerRow};
  }

  void launchShared(const RowPlan& plan) const { launchRows(grid_, nest_, space_, mappingFor(plan)); }

  void launch(const RowPlan& plan) const {
    needsNoSharing(plan) ? scheduleSmallElementwise(grid_, nest_) : launchShared(plan);
  }

  Variant otherSizes(const RowPlan& plan) const {
    return {true, "other sizes", [this, plan] { launch(plan); }};
  }

  /// Schedules the rows once for lengths that are whole vectors, and once for the others.
  void withAndWithoutVectors(const std::function<void(const Rows&)>& schedule) const {
    const Scalar& last = axes_.back().extent;
    const int lanes = mostRowLanes(nest_);
    const bool gains =
        canAlign(grid_, last) && !grid_.divides(lanes, last) && !mappingFor(kFewLongRows).isAcrossRows;
    const Variant aligned{gains && last % lanes == 0, "whole vectors",
                          [&] { schedule(Rows(grid_, withMultiple(grid_, nest_, last, lanes))); }};
    scheduleVariants(grid_, std::array{aligned, Variant{true, "any length", [&] { schedule(*this); }}});
  }

  void launchWithin(loop::Interval lengths, const RowPlan& plan) const {
    Rows(grid_, withBounds(grid_, nest_, length_, lengths)).launch(plan);
  }

  void addLengthVariants(std::vector<Variant>& variants) const {
    constexpr int64_t kShort = tuning::kShortestSharedRow - 1, kMedium = tuning::kLongestWarpRow;
    const int64_t least = grid_.plannedSize(length_, 1);
    // A row that was shorter than its least length would be empty, and the last variant takes those.
    const auto upTo = [&](int64_t low, int64_t high, std::function<void()> schedule) {
      variants.push_back({least <= high && length_ >= low && length_ <= high,
                          strFormat("rows of up to {} terms", high), std::move(schedule)});
    };
    upTo(1, kShort,
         [this] { launchWithin({1, kShort}, {tuning::kVeryLarge, kShort / tuning::kRowVectorsPerThread}); });
    upTo(kShort + 1, kMedium, [this] {
      withAndWithoutVectors([](const Rows& rows) { rows.launchWithin({kShort + 1, kMedium}, kWarpRows); });
    });
    variants.push_back({true, "longer rows", [this] {
                          withAndWithoutVectors([](const Rows& rows) { rows.launch(kManyLongRows); });
                        }});
  }

  void addCountVariants(std::vector<Variant>& variants) const {
    const RowMapping few = mappingFor(kFewLongRows), many = mappingFor(kManyLongRows);
    // Rows are many once their threads fill half the device.
    const int64_t most = grid_.target.smCount * tuning::kRowThreadsPerSm / 2 / many.threadsPerRow;
    const bool canBeFew = few.threadsPerRow != many.threadsPerRow && grid_.plannedSize(count_, 1) <= most;
    variants.push_back(
        {canBeFew && count_ <= most, strFormat("up to {} rows", most), [this] { launch(kFewLongRows); }});
    variants.push_back(otherSizes(kManyLongRows));
  }

  /// For a long reduction with too few results to fill the device.
  Variant splitVariant() const {
    const RowMapping mapping = mappingFor(kFewLongRows);
    const int64_t wantedBlocks = tuning::kSegmentBlocksPerSm * grid_.target.smCount;
    const int64_t shortest = mapping.threadsPerRow * tuning::kSegmentTermsPerThread;
    const Scalar blocks = ceilDiv(count_, mapping.rowsPerBlock);
    const int64_t mostRows = wantedBlocks / tuning::kFewestSegments * mapping.rowsPerBlock;
    const bool canSplit = space_.reductions.size() == 1 && space_.columns.empty() &&
                          !needsNoSharing(kFewLongRows) && grid_.isKnownToHost(length_) &&
                          grid_.plannedSize(count_, 1) <= mostRows;
    const int64_t leastLength = shortest * tuning::kFewestSegments;
    const auto schedule = [=, this] {
      if (length_.isConstant() && blocks.isConstant()) {
        const int64_t segments = std::min(wantedBlocks / blocks.integer(), length_.integer() / shortest);
        return split(std::bit_ceil<uint64_t>(length_.integer() / segments));
      }
      const Scalar segmentLength = max(ceilDiv(length_ * blocks, wantedBlocks * shortest), 1) * shortest;
      withAndWithoutVectors([&](const Rows& rows) { rows.split(grid_.simplifier(segmentLength)); });
    };
    return {canSplit && count_ <= mostRows && length_ >= leastLength,
            strFormat("up to {} rows of {} or more terms", mostRows, leastLength), schedule};
  }

  /// Schedules the one reduction as two: of its segments, then of their totals.
  void split(const Scalar& segmentLength) const {
    const Scalar& whole = space_.reductions[0];
    const Opcode combiner = whole.node()->combiner;
    const Scalar segments = grid_.simplifier(ceilDiv(length_, segmentLength));
    const Buffer totals = grid_.builder.allocate({segments, count_}, whole.dtype(), "totals");
    const auto totalAt = [&](const Scalar& segment) { return segment * count_ + flatten(space_.rows); };

    const Axis segment{grid_.simplifier.freshVar("segment", segments), segments};
    Nest first{.axes = {segment},
               .target = totals,
               .position = grid_.simplifier(totalAt(segment.var)),
               .predicate = true};
    first.axes.insert(first.axes.end(), space_.rows.begin(), space_.rows.end());
    const int width = grid_.widthFor(length_, tuning::kMostLanes);
    first.value = grid_.simplifier(reduce(combiner, {segmentLength / width, width}, [&](const Index& at) {
      const Scalar vector = segment.var * (segmentLength / width) + at[0], vectors = length_ / width;
      const Scalar term = Point().at(axes_, min(vector, vectors - 1) * width + at[1])(whole.operand(0));
      return select(vector < vectors, term, identityOf(combiner, whole.dtype()));
    }));
    Rows(grid_, first, {first.axes, {}, {first.value}}).launchShared(kFewLongRows);

    Nest second = nest_;
    const Scalar total =
        reduce(combiner, {segments}, [&](const Index& at) { return totals.at({totalAt(at[0])}); });
    second.value = grid_.simplifier(Point().with(whole, total)(nest_.value));
    Rows(grid_, second).launchShared(kFewLongRows);
  }

  Grid& grid_;
  const Nest nest_;
  const RowSpace space_;
  const Axes axes_ = longestAxes(grid_, space_);
  const Scalar count_ = grid_.sizeOf(space_.rows), length_ = grid_.sizeOf(axes_);
};

}  // namespace

bool scheduleRows(Grid& grid, const Nest& nest) {
  RowSpace space = RowSpace::of(nest);
  if (!hasBoxReductions(grid, space)) return false;
  const Rows rows(grid, nest, std::move(space));
  if (rows.needsNoSharing(kFewLongRows))
    return grid.remarks.declined("row reductions", "one thread for each result is enough");
  rows.schedule();
  return true;
}

void scheduleFewRows(Grid& grid, const Nest& nest) {
  RowSpace space = RowSpace::of(nest);
  if (!hasBoxReductions(grid, space)) return scheduleSmallElementwise(grid, nest);
  Rows(grid, nest, std::move(space)).scheduleAsFew();
}

}  // namespace baton::gpu
