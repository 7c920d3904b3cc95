#include "compiler/schedule/gpu/tiling_ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/schedule/gpu/cost_model.h"

namespace baton::gpu {
namespace {

int openCount(const ProductExtents& extents) {
  const Index all{extents.batch, extents.rows, extents.columns, extents.depth};
  return static_cast<int>(std::ranges::count_if(all, [](const Scalar& one) { return !one.isConstant(); }));
}

/// The product at one of the sizes that tilings are compared at.
struct Sample {
  int64_t leading;
  MatrixProduct product;
  Tiling best;
};

/// Open sides and an open depth grow together, as they do in attention. A batch grows only if it leads.
ProductSize sizeAt(Grid& grid, const MatrixProduct& product, const LeadingSize& leading, int64_t value) {
  const ProductExtents& extents = product.extents;
  return {.batch = grid.plannedSize(extents.batch, leading.isSide ? 1 : value),
          .rows = grid.plannedSize(extents.rows, value),
          .columns = grid.plannedSize(extents.columns, value),
          .depth = grid.plannedSize(extents.depth, std::max(value, tuning::kLeastPlannedDepth)),
          .greatestDepth = product.size.greatestDepth};
}

/// Neighbouring samples that share the best tiling of one sample.
struct Run {
  size_t first, end, tiling;
};

struct Cover {
  double loss = std::numeric_limits<double>::infinity();
  std::vector<Run> runs;
};

class RangeChooser {
 public:
  RangeChooser(Grid& grid, const MatrixProduct& product) : grid_(grid), product_(product) {}

  std::vector<TilingRange> choose() {
    if (!takeSamples()) return {};
    const int mostRuns = hasOneOpenSize_ ? tuning::kMostTilings : tuning::kMostTilingsOfOpenSides;
    std::vector<TilingRange> ranges;
    for (const Run& run : cover(0, mostRuns).runs) {
      // A range ends half way to the next sample, on a logarithmic scale.
      const auto most = static_cast<int64_t>(samples_[run.end - 1].leading * std::sqrt(tuning::kSampleRatio));
      ranges.push_back({samples_[run.tiling].best, most, samples_[(run.first + run.end) / 2].product.size});
    }
    return ranges;
  }

 private:
  /// A split sum needs memory in proportion to the result, and pays only while that is small.
  bool maySplit(bool isLast) const {
    return hasOneOpenSize_ && (!isLast || !product_.extents.depth.isConstant());
  }

  bool takeSamples() {
    const LeadingSize leading = LeadingSize::of(product_.extents);
    const bool batchLeads = !leading.isSide && !product_.extents.batch.isConstant();
    int64_t value = grid_.plannedSize(leading.extent, batchLeads ? 1 : tuning::kSmallestSample);
    for (bool isLast = false; !isLast; value *= tuning::kSampleRatio) {
      MatrixProduct sized = product_;
      const ProductSize size = sized.size = sizeAt(grid_, product_, leading, value);
      const bool fillsDevice =
          1.0 * size.batch * size.rows * size.columns >= grid_.target.smCount * tuning::kSampledResultsPerSm;
      const int count = static_cast<int>(samples_.size()) + 1;
      isLast = count == tuning::kMostSamples || (fillsDevice && count >= tuning::kMostTilings);
      const std::optional<Tiling> best =
          fastestTiling(grid_.target, sized, maySplit(isLast) ? Splitting::Allowed : Splitting::Forbidden);
      if (!best) return false;
      samples_.push_back({value, std::move(sized), *best});
    }
    return true;
  }

  /// The sum of the logarithms of the slowdowns against each sample's own best tiling.
  double lossOf(const Run& run) const {
    double loss = tuning::kLossPerTiling;
    for (size_t i = run.first; i < run.end; ++i) {
      const Sample& sample = samples_[i];
      loss += std::log(predictedCycles(grid_.target, sample.product, samples_[run.tiling].best) /
                       predictedCycles(grid_.target, sample.product, sample.best));
    }
    return loss;
  }

  /// The best way to divide the samples from `first` on.
  Cover cover(size_t first, int mostRuns) const {
    if (first == samples_.size()) return {.loss = 0};
    Cover best;
    for (size_t end = samples_.size(); end > first && mostRuns > 0; --end) {
      const Cover rest = cover(end, mostRuns - 1);
      for (size_t tiling = first; tiling < end && std::isfinite(rest.loss); ++tiling) {
        if (samples_[tiling].best.splits > 1 && !maySplit(end == samples_.size())) continue;
        const Run run{first, end, tiling};
        const double loss = lossOf(run) + rest.loss;
        if (loss >= best.loss) continue;
        best = {loss, rest.runs};
        best.runs.insert(best.runs.begin(), run);
      }
    }
    return best;
  }

  Grid& grid_;
  const MatrixProduct& product_;
  const bool hasOneOpenSize_ = openCount(product_.extents) == 1;
  std::vector<Sample> samples_;
};

}  // namespace

LeadingSize LeadingSize::of(const ProductExtents& extents) {
  const bool rowsAreOpen = !extents.rows.isConstant(), columnsAreOpen = !extents.columns.isConstant();
  if (rowsAreOpen && columnsAreOpen)
    return {.extent = min(extents.rows, extents.columns), .unit = "rows or columns", .isSide = true};
  if (rowsAreOpen) return {.extent = extents.rows, .unit = "rows", .isSide = true};
  if (columnsAreOpen) return {.extent = extents.columns, .unit = "columns", .isSide = true};
  if (!extents.batch.isConstant()) return {.extent = extents.batch, .unit = "matrices"};
  return {.extent = extents.depth, .unit = "terms"};
}

std::vector<TilingRange> chooseTilingRanges(Grid& grid, const MatrixProduct& product) {
  return RangeChooser(grid, product).choose();
}

}  // namespace baton::gpu
