#include "compiler/schedule/cpu/map.h"

#include <algorithm>
#include <bit>
#include <set>

#include <cmath>
#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/common/edges.h"
#include "compiler/schedule/common/windows.h"
#include "compiler/schedule/cpu/rows.h"
#include "compiler/schedule/cpu/tile.h"
#include "compiler/schedule/cpu/tuning.h"
#include "core/support/strings.h"

namespace baton::schedule {
namespace {

/// Whether the length of some reduction changes along the axis, so that its points cannot share loops.
bool changesAnExtent(const Scalar& value, const Scalar& var) {
  bool changes = false;
  forEachNode(value, [&](const Scalar& part) {
    changes |= part.op() == Opcode::Reduce && anyMentions(reduceExtents(part), var);
  });
  return changes;
}

/// Whether the nest's last axis should run along the lanes of vectors.
bool vectorizesLastAxis(const Nest& nest, loop::Simplifier& simplifier) {
  if (nest.axes.empty()) return false;
  const Axis& last = nest.axes.back();
  if (changesAnExtent(nest.value, last.var)) return false;
  if (estimate(last.extent) < tuning::kShortAxis && !isContiguousAlong(nest.value, last.var, simplifier))
    return false;
  const Index reductions = outerReductions(nest.value);
  return std::none_of(reductions.begin(), reductions.end(), [&](const Scalar& reduction) {
    return mentions(reduction, last.var) && !isContiguousAlong(reduction, last.var, simplifier) &&
           contiguousAxisOf(reduction, simplifier);
  });
}

/// A convolution with one filter runs along its input's channels, so its weights must do so too.
Scalar withWeightsAlongDepth(const Nest& nest, loop::Simplifier& simplifier) {
  const std::optional<Contraction> contraction = findContraction(nest);
  if (!contraction || !contraction->batch.empty() || !contraction->columns.empty() || nest.axes.empty() ||
      isContiguousAlong(contraction->left, nest.axes.back().var, simplifier))
    return nest.value;
  for (const Axis& axis : contraction->depth) {
    if (estimate(axis.extent) >= tuning::kShortestReducedAxis &&
        isContiguousAlong(contraction->left, axis.var, simplifier))
      return packConstantsAlong(nest.value, {axis}, simplifier);
  }
  return nest.value;
}

/// An axis cut into tiles.
struct Cut {
  Axis axis{{}, 1};
  int64_t size = 1;
  /// The first and last tiles get code of their own, so that the others need no bounds.
  bool peels = false;
  /// One masked body serves every tile, the short last one included.
  bool masksAll = false;
};

class TiledNest {
 public:
  TiledNest(ScheduleBuilder& builder, const Nest& nest, const RowSpace& space)
      : builder_(builder), simplifier_(builder.simplifier), nest_(nest) {
    const Index& reductions = space.reductions;
    outer_ = reductions.empty() ? nest.axes : space.rows;
    if (!reductions.empty()) repeated_ = space.columns;
  }

  /// Runs the last axis along the lanes of vectors.
  void vectorize(const Index& reductions) {
    columns_.axis = outer_.back();
    outer_.pop_back();
    lanes_ = lanesForValue(builder_, nest_.value, columns_.axis.extent);
    if (reductions.empty() ? planTranspose() : planWindow(reductions)) return;
    // Several vectors give a reduction independent chains; a light body repays its loop less.
    constexpr double kLightCycles = 4;
    const int64_t forPlainWork = cyclesOf(nest_.value) < kLightCycles ? 2 : 1;
    const int64_t wanted = reductions.empty() ? forPlainWork : vectorsFor(reductions);
    const int64_t vectors = ceilingOf(estimate(columns_.axis.extent), lanes_);
    columns_.peels = hasEdges(nest_.value, columns_.axis.var);
    // A wide tile would more often reach an edge of an open row.
    const bool staysNarrow = columns_.peels && !columns_.axis.extent.isConstant();
    columns_.size = lanes_ * (staysNarrow ? 1 : std::min(wanted, vectors));
  }

  void emit() {
    const double vectors =
        static_cast<double>(rows_.size * columns_.size * estimate(product(extentsOf(repeated_)))) / lanes_;
    const double work = vectors * cyclesOf(nest_.value);
    // Whole tiles of an open row get a loop of their own, out of which LLVM can move what they have in
    // common.
    const bool runsInSegments =
        !columns_.axis.extent.isConstant() && !columns_.peels && !columns_.masksAll && columns_.size > 1;
    const auto segmentTiles =
        runsInSegments ? static_cast<int64_t>(std::ceil(tuning::kLeastTaskCycles / work)) : 1;
    // The masks at an edge of an open row are worked out once for several rows.
    const bool sharesEdges =
        !columns_.axis.extent.isConstant() && (columns_.peels || rows_.peels) && !outer_.empty();
    const int64_t together = sharesEdges ? tuning::kRowsSharingEdges : 1;
    Index extents = extentsOf(outer_);
    if (sharesEdges) extents.back() = ceilDiv(extents.back(), together);
    extents.push_back(ceilDiv(rows_.axis.extent, rows_.size));
    // Most rows have just one segment, which is no loop to have innermost.
    const Scalar columnRounds = ceilDiv(columns_.axis.extent, columns_.size * segmentTiles);
    extents.insert(runsInSegments ? extents.begin() : extents.end(), columnRounds);
    const int64_t tilesInRound =
        std::min(segmentTiles, ceilingOf(estimate(columns_.axis.extent), columns_.size));
    builder_.spread(simplifier_(extents), work * static_cast<double>(together * tilesInRound), [&](Index at) {
      if (runsInSegments) std::ranges::rotate(at, at.begin() + 1);
      const Index outer(at.begin(), at.end() - 2);
      forTile(rows_, at[outer_.size()], nest_.value, [&](const Span& rows, const Scalar& inRows) {
        const auto emitColumns = [&](const Span& columns, const Scalar& value) {
          if (!sharesEdges) return emitTile(outer, rows, columns, value);
          const Scalar first = outer.back() * together, &extent = outer_.back().extent;
          builder_.count(min(extent - first, together), [&](const Scalar& row) {
            Index place = outer;
            place.back() = builder_.bounded(first + row, extent);
            emitTile(place, rows, columns, value);
          });
        };
        if (!runsInSegments) return forTile(columns_, at.back(), inRows, emitColumns);
        forSegment(at.back(), segmentTiles, [&](const Span& columns) { emitColumns(columns, inRows); });
      });
    });
  }

  std::string describe() const {
    if (lanes_ == 1) return "plain loops";
    if (!transposed_.empty()) return strFormat("transposes in registers, in blocks of {0}x{0}", lanes_);
    if (rows_.size > 1)
      return strFormat("a sliding window, {} outputs at a time, in vectors of {}", rows_.size, lanes_);
    return strFormat("vectors of {}, {} at a time", lanes_, columns_.size / lanes_);
  }

 private:
  struct Span {
    Scalar first;
    Scalar count;
    /// The count may exceed this, but no more points are taken.
    int64_t most = INT64_MAX;
  };

  /// A long reduction down the columns of a matrix of bytes reads too little of each row for the hardware to
  /// fetch ahead, unless it takes more columns at a time.
  int64_t vectorsFor(const Index& reductions) const {
    int64_t bytes = 1;
    for (const Scalar& reduction : reductions) {
      if (estimate(product(reduceExtents(reduction))) < tuning::kLongRow) return tuning::kAccumulators;
      for (const Scalar& load : loadsOf(reduction)) {
        if (mentions(load, columns_.axis.var)) bytes = std::max(bytes, load.dtype().bytes());
      }
    }
    const int64_t wanted = tuning::kAccumulators * builder_.cpu.vectorBytes / (lanes_ * bytes);
    const int64_t fitting = builder_.cpu.vectorRegisters / 2 / std::ssize(reductions);
    return std::max<int64_t>(std::min(wanted, fitting), tuning::kAccumulators);
  }

  void takeAsRows(size_t axis, int64_t size) {
    rows_ = {outer_[axis], size};
    outer_.erase(outer_.begin() + static_cast<int64_t>(axis));
  }

  /// Loads that run along another axis are read in square blocks and transposed in registers.
  bool planTranspose() {
    for (size_t i = outer_.size(); i-- > 0;) {
      for (const Scalar& load : loadsOf(nest_.value)) {
        const Scalar across = simplifier_.stride(positionOf(load), columns_.axis.var);
        if (across.isNull() || across.is(0) || across.is(1) ||
            !simplifier_.stride(positionOf(load), outer_[i].var).is(1))
          continue;
        transposed_.push_back(load);
      }
      const auto rows = static_cast<int64_t>(std::bit_ceil<uint64_t>(estimate(outer_[i].extent)));
      if (transposed_.empty() || std::min<int64_t>(rows, lanes_) < tuning::kShortAxis) {
        transposed_.clear();
        continue;
      }
      lanes_ = static_cast<int>(std::min<int64_t>({rows, lanes_, tuning::kLargestTranspose}));
      takeAsRows(i, lanes_);
      columns_.size = lanes_;
      rows_.masksAll = columns_.masksAll = true;
      return true;
    }
    return false;
  }

  /// Neighbouring outputs of a sliding window are computed together, and share their inputs.
  bool planWindow(const Index& reductions) {
    if (outer_.empty() || changesAnExtent(nest_.value, outer_.back().var)) return false;
    const Axis row = outer_.back();
    const Scalar& reduction = reductions.back();
    const auto slides = [&](const Scalar& load) {
      return !findWindows(load, {row}, axesOf(reduction), simplifier_).empty();
    };
    if (std::ranges::none_of(loadsOf(reduction), slides)) return false;
    // A quarter of the registers hold sums, and the rest the inputs that neighbours share and the weights.
    const int64_t most = builder_.cpu.vectorRegisters / 4, extent = row.extent.known().value_or(most);
    int64_t size = ceilingOf(extent, ceilingOf(extent, most));
    for (int64_t even = most; even > most / 2 && extent % size != 0; --even)
      size = extent % even == 0 ? even : size;
    takeAsRows(outer_.size() - 1, size);
    rows_.peels = hasEdges(reduction, row.var);
    columns_.size = lanes_;
    // Without masks for bytes, a processor needs to know when compiling which of them a tile takes.
    columns_.masksAll = nest_.value.dtype().bits >= 32 || builder_.cpu.masksBytes();
    return true;
  }

  /// Runs `body` for the whole tiles of a segment of columns, and then for what is left.
  void forSegment(const Scalar& segment, int64_t tiles, FunctionRef<void(const Span&)> body) {
    const int64_t size = columns_.size;
    const Scalar first = segment * (tiles * size);
    const Scalar length = builder_.decide(min(columns_.axis.extent - first, tiles * size), tiles * size);
    builder_.count(length / size, [&](const Scalar& tile) { body({first + tile * size, size}); });
    forRest(columns_, first + length / size * size, length % size, body);
  }

  /// Runs `body` for the fewer than a tile's points that are left, or that lie at an edge. An open row may be
  /// short, so its columns go a vector at a time.
  void forRest(const Cut& cut, const Scalar& first, const Scalar& count,
               FunctionRef<void(const Span&)> body) {
    const int64_t most = &cut == &columns_ ? lanes_ : cut.size;
    const Scalar rest = builder_.decide(min(count, cut.size), cut.size);
    builder_.count(ceilDiv(rest, most),
                   [&](const Scalar& part) { body({first + part * most, rest - part * most, most}); });
  }

  /// Runs `body` once for each kind of tile, with its points and with what `value` comes to there.
  void forTile(const Cut& cut, const Scalar& tile, const Scalar& value,
               FunctionRef<void(const Span&, const Scalar&)> body) {
    const Scalar &extent = cut.axis.extent, first = tile * cut.size;
    if (cut.size == 1 && !cut.peels) return body({tile, 1}, value);
    if (cut.masksAll)
      return body({first, simplifier_(extent % cut.size).is(0) ? cut.size : extent - first}, value);
    if (!extent.isConstant()) {
      const Interior interior = interiorOf(value, nest_.axes, cut.axis, first, cut.size, simplifier_);
      return builder_.vary(
          first + cut.size <= extent && interior.condition, [&] { body({first, cut.size}, interior.value); },
          [&] { forRest(cut, first, extent - first, [&](const Span& part) { body(part, value); }); });
    }
    const int64_t length = extent.integer(), tiles = ceilingOf(length, cut.size);
    std::set<int64_t> ends{length / cut.size, tiles};
    if (cut.peels) ends.insert({1, tiles - 1});
    int64_t begin = 0;
    for (const int64_t end : ends) {
      if (end == begin) continue;
      builder_.ifThen(simplifier_(tile >= begin && tile < end), [&] {
        const Scalar start = (builder_.bounded(tile - begin, end - begin) + begin) * cut.size;
        body({start, std::min(cut.size, length - begin * cut.size)}, value);
      });
      begin = end;
    }
  }

  /// The reduction with each load masked beyond the last window of the row, so that any output may be
  /// computed. Unlike masks for the outputs, these let neighbours share their loads. Null if some load has no
  /// window.
  Scalar withinWindows(const Scalar& reduction) {
    const Scalar& term = reduction.operand(0);
    if (containsOp(term, Opcode::Check) || containsOp(term, Opcode::Reduce)) return {};
    loop::Rewriter mask;
    for (const Scalar& load : loadsOf(term)) {
      if (!mentions(load, rows_.axis.var)) continue;
      const std::vector<SlidingWindow> windows =
          findWindows(load, {rows_.axis}, axesOf(reduction), simplifier_);
      if (windows.empty()) return {};
      const auto& [row, tap, stride, dilation] = windows[0];
      const Scalar isWithin = row.var * stride + tap.var * dilation < windows[0].length();
      mask.replace(load, guarded(isWithin, load));
    }
    return mask(reduction);
  }

  void emitTile(const Index& outer, const Span& rows, const Span& columns, const Scalar& value) {
    Index axes = varsOf(outer_), at = outer;
    axes.insert(axes.end(), {rows_.axis.var, columns_.axis.var});
    const auto addPoint = [&](VectorTile& tile, const Scalar& row, const Scalar& column,
                              bool checksRow = true) {
      at.resize(outer.size());
      at.insert(at.end(), {rows.first + row, columns.first + column});
      tile.addPoint(axes, at, (!checksRow || row < rows.count) && column < columns.count);
    };
    VectorTile tile(builder_, lanes_);
    const auto most = [](const Span& span, const Cut& cut) {
      return std::min({span.count.known().value_or(cut.size), cut.size, span.most});
    };
    for (int64_t row = 0; row < most(rows, rows_); ++row) {
      for (int64_t column = 0; column < most(columns, columns_); column += lanes_)
        addPoint(tile, row, tile.lane() + column);
    }
    if (!transposed_.empty()) {
      VectorTile across(builder_, lanes_);
      for (int column = 0; column < lanes_; ++column) addPoint(across, across.lane(), column);
      for (const Scalar& load : transposed_) {
        Index vectors = across.evaluate(load);
        for (Scalar& vector : vectors) vector = builder_.let(vector);
        tile.provide(load, transposeVectors(vectors));
      }
    }
    if (rows_.size > 1 && !rows.count.isConstant()) {
      VectorTile whole(builder_, lanes_);
      for (int64_t row = 0; row < rows_.size; ++row) addPoint(whole, row, whole.lane(), /*checksRow=*/false);
      for (const Scalar& reduction : outerReductions(value)) {
        if (const Scalar bounded = withinWindows(reduction); !bounded.isNull())
          tile.provide(reduction, whole.evaluate(bounded));
      }
    }
    tile.reduce(value);
    builder_.count(extentsOf(repeated_), [&](const Index& inner) {
      loop::Rewriter place;
      place.replace(varsOf(repeated_), inner);
      tile.store(nest_.target, place(nest_.position), place(value), place(nest_.predicate));
    });
  }

  ScheduleBuilder& builder_;
  loop::Simplifier& simplifier_;
  const Nest& nest_;
  Axes outer_;
  /// Axes that no reduction depends on, which therefore run inside a tile, after its reductions.
  Axes repeated_;
  Cut rows_, columns_;
  int lanes_ = 1;

  Index transposed_;
};

}  // namespace

std::string scheduleMap(ScheduleBuilder& builder, Nest nest) {
  nest.value = withWeightsAlongDepth(nest, builder.simplifier);
  const bool vectorized = vectorizesLastAxis(nest, builder.simplifier);
  if (vectorized) nest.value = packConstantsAlong(nest.value, nest.axes, builder.simplifier);
  const RowSpace space = RowSpace::of(nest);
  if (!space.reductions.empty() && (!vectorized || !anyMentions(space.reductions, nest.axes.back().var))) {
    return scheduleRows(builder, nest, space);
  }
  TiledNest tiled(builder, nest, space);
  if (vectorized) tiled.vectorize(space.reductions);
  tiled.emit();
  return tiled.describe();
}

}  // namespace baton::schedule
