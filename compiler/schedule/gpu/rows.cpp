#include "compiler/schedule/gpu/rows.h"

#include <algorithm>
#include <bit>

#include "compiler/schedule/gpu/access_vectorizer.h"
#include "compiler/schedule/gpu/compensation.h"
#include "core/support/strings.h"

namespace baton::gpu {
namespace {

int widthOf(Grid& grid, const Nest& nest, const Axes& axes) {
  int lanes = 1;
  for (const Scalar& load : loadsOf(nest.value)) lanes = std::max(lanes, vectorLanes(load.dtype()));
  return axes.empty() ? 1 : grid.widthFor(axes.back().extent, std::min(lanes, tuning::kMostLanes));
}

/// One thread's share of a row.
class RowThread {
 public:
  RowThread(Grid& grid, const Nest& nest, const RowMapping& mapping, const Scalar& thread)
      : grid_(grid),
        nest_(nest),
        mapping_(mapping),
        row_(mapping.rowOf(thread)),
        rank_(mapping.rankOf(thread)) {}

  void reduce(const Scalar& reduction) {
    if (reduction.op() != Opcode::Reduce) return;
    const Opcode combiner = reduction.node()->combiner;
    const Buffer total = grid_.builder.cell(identityOf(combiner, reduction.dtype()), "total");
    const Axes axes = axesOf(reduction);
    Compensation compensation(grid_, total, combiner, ceilDiv(grid_.sizeOf(axes), mapping_.threadsPerRow));
    share(axes, [&](const Positions& own) {
      Index terms;
      for (const Scalar& position : own.positions)
        terms.push_back(Point().at(axes, position)(reduction.operand(0)));
      terms = vectorizer_.evaluate(terms);
      for (size_t i = 0; i < terms.size(); ++i)
        grid_.builder.set(total, select(own.valid[i], accumulated(combiner, total(), terms[i]), total()));
      compensation.carry();
    });
    compensation.finish();
    vectorizer_.define(reduction, allReduce(combiner, grid_.builder.let(total())));
  }

  void store(const Axes& columns, const Point& row, const Scalar& valid) {
    share(columns, [&](const Positions& own) {
      std::vector<Write> writes;
      for (size_t i = 0; i < own.positions.size(); ++i)
        writes.push_back(writeAt(nest_, Point(row).at(columns, own.positions[i]), valid && own.valid[i]));
      vectorizer_.store(nest_.target, writes);
    });
  }

 private:
  /// Deals out the positions on the axes, a vector to each of the row's threads in turn.
  void share(const Axes& axes, FunctionRef<void(const Positions&)> take) {
    const int threads = mapping_.threadsPerRow;
    const int width = mapping_.isAcrossRows ? 1 : widthOf(grid_, nest_, axes);
    const Scalar length = grid_.sizeOf(axes);
    const Scalar turns = grid_.simplifier(ceilDiv(length, width * threads));
    const bool fitsRegisters = turns.isConstant() && turns.integer() <= tuning::kRowVectorsInFlight;
    const int64_t together =
        fitsRegisters ? std::max<int64_t>(turns.integer(), 1) : tuning::kRowVectorsInFlight / 2;
    vectorizer_.loop(ceilDiv(turns, together), [&](const Scalar& round) {
      Positions all;
      for (int64_t turn = 0; turn < together; ++turn) {
        const Positions vector =
            clampedPositions(grid_, (round * together + turn) * threads + rank_, width, length);
        all.positions.insert(all.positions.end(), vector.positions.begin(), vector.positions.end());
        all.valid.insert(all.valid.end(), vector.valid.begin(), vector.valid.end());
      }
      take(all);
    });
  }

  /// Gives each of the row's threads the fold of all their values: by shuffles within a warp, and through
  /// shared memory beyond it.
  Scalar allReduce(Opcode combiner, Scalar value) {
    Builder& builder = grid_.builder;
    const int threads = mapping_.threadsPerRow;
    // Threads whose ranks are `agreeing` apart may still differ.
    int agreeing = 1;
    if (grid_.target.isCuda() && !mapping_.isAcrossRows && value.dtype().bits <= 32) {
      const DType word = value.dtype().isFloat() ? kFloat32 : kInt32;
      for (; agreeing < std::min(threads, kWarpThreads); agreeing *= 2) {
        const Scalar other = builder.let(call(Primitive::ShuffleXor, word, {cast(word, value), agreeing}));
        value = builder.let(binary(combiner, value, cast(value.dtype(), other)));
      }
    }
    while (agreeing < threads) {
      const int count = threads / agreeing, read = std::min(count, tuning::kMostPartialsRead);
      const Buffer partials =
          builder.allocate({count, mapping_.rowsPerBlock}, value.dtype(), "partials", Scope::Shared);
      builder.store(partials, {rank_ / agreeing, row_}, value, grid_.simplifier(rank_ % agreeing == 0));
      grid_.barrier();
      agreeing *= read;
      const Scalar first = rank_ / agreeing * read;
      value = partials(first, row_);
      for (int i = 1; i < read; ++i) value = binary(combiner, value, partials(first + i, row_));
      value = builder.let(value);
    }
    return value;
  }

  Grid& grid_;
  const Nest& nest_;
  const RowMapping& mapping_;
  const Scalar row_, rank_;
  AccessVectorizer vectorizer_{grid_};
};

int powerOfTwoFor(int64_t wanted, int most) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(wanted, 1, most)));
}

/// The axes that the most work is shared along.
Axes longestAxes(Grid& grid, const RowSpace& space) {
  Axes longest = space.columns;
  for (const Scalar& reduction : space.reductions) {
    if (estimate(grid.sizeOf(axesOf(reduction))) >= estimate(grid.sizeOf(longest)))
      longest = axesOf(reduction);
  }
  return longest;
}

RowMapping chooseMapping(Grid& grid, const Nest& nest, const RowSpace& space) {
  const Target& target = grid.target;
  const int64_t rows = std::max<int64_t>(estimate(grid.sizeOf(space.rows)), 1);
  const Axes axes = longestAxes(grid, space);
  const int64_t length = estimate(grid.sizeOf(axes));
  const Scalar& term = space.reductions.back();
  const bool isAcrossRows = !space.rows.empty() && grid.isContiguousAlong(term, space.rows.back()) &&
                            !grid.isContiguousAlong(term, axesOf(term).back()) && rows >= kWarpThreads;
  const int64_t affordable = target.smCount * tuning::kRowThreadsPerSm / rows;
  if (isAcrossRows) {
    const int64_t wanted = std::min(affordable, length / tuning::kRowVectorsPerThread);
    const int threadsPerRow = powerOfTwoFor(wanted, target.mostThreads / kWarpThreads);
    return {std::max(kWarpThreads, tuning::kBlockThreads / threadsPerRow), threadsPerRow, isAcrossRows};
  }
  const int64_t vectors = ceilingOf(length, widthOf(grid, nest, axes));
  const int64_t toShareVectors = ceilingOf(vectors, tuning::kRowVectorsPerThread);
  const int64_t toFillWarp = std::min({vectors, affordable, int64_t{kWarpThreads}});
  const int threadsPerRow = powerOfTwoFor(std::max(toShareVectors, toFillWarp), target.mostThreads);
  const int64_t evenShare = rows * threadsPerRow / target.smCount / tuning::kRowBlocksPerSm;
  const int blockThreads = powerOfTwoFor(std::max<int64_t>(evenShare, kWarpThreads), tuning::kBlockThreads);
  return {std::max(blockThreads / threadsPerRow, 1), threadsPerRow};
}

void launchRows(Grid& grid, const Nest& nest, const RowSpace& space, const RowMapping& mapping) {
  const Scalar rows = grid.sizeOf(space.rows);
  grid.remarks.chose(strFormat("row reductions, with blocks of {} rows by {} threads", mapping.rowsPerBlock,
                               mapping.threadsPerRow));
  grid.launch({ceilDiv(rows, mapping.rowsPerBlock), mapping.threads()}, [&](const ThreadPlace& place) {
    const Scalar wanted = place.block * mapping.rowsPerBlock + mapping.rowOf(place.thread);
    const Positions row = clampedPositions(grid, wanted, 1, rows);
    grid.awaitInputs();
    computeRow(grid, nest, space, mapping, place.thread, Point().at(space.rows, row.positions[0]),
               row.valid[0]);
  });
}

/// Schedules a long reduction with few results as two: of its segments, then of their totals.
void splitReduction(Grid& grid, const Nest& nest, const RowSpace& space, int64_t segmentLength) {
  const Scalar& whole = space.reductions[0];
  const Opcode combiner = whole.node()->combiner;
  const Axes axes = axesOf(whole);
  const Scalar length = grid.sizeOf(axes), rows = grid.sizeOf(space.rows);
  const Scalar segments = ceilDiv(length, segmentLength);
  const Buffer totals = grid.builder.allocate({segments, rows}, whole.dtype(), "totals");
  const auto totalAt = [&](const Scalar& segment) { return segment * rows + flatten(space.rows); };

  const Axis segment{grid.simplifier.freshVar("segment", segments), segments};
  Nest first{.axes = {segment},
             .target = totals,
             .position = grid.simplifier(totalAt(segment.var)),
             .predicate = true};
  first.axes.insert(first.axes.end(), space.rows.begin(), space.rows.end());
  const int width = grid.widthFor(length, tuning::kMostLanes);
  first.value = grid.simplifier(reduce(combiner, {segmentLength / width, width}, [&](const Index& at) {
    const Scalar vector = segment.var * (segmentLength / width) + at[0], vectors = length / width;
    const Scalar term = Point().at(axes, min(vector, vectors - 1) * width + at[1])(whole.operand(0));
    return select(vector < vectors, term, identityOf(combiner, whole.dtype()));
  }));
  const RowSpace firstSpace{first.axes, {}, {first.value}};
  launchRows(grid, first, firstSpace, chooseMapping(grid, first, firstSpace));

  Nest second = nest;
  const Scalar total =
      reduce(combiner, {segments}, [&](const Index& at) { return totals.at({totalAt(at[0])}); });
  second.value = grid.simplifier(Point().with(whole, total)(nest.value));
  const RowSpace secondSpace = RowSpace::of(second);
  launchRows(grid, second, secondSpace, chooseMapping(grid, second, secondSpace));
}

}  // namespace

bool hasBoxReductions(Grid& grid, const RowSpace& space) {
  const auto isBox = [&](const Scalar& reduction) {
    const Scalar size = product(reduceExtents(reduction));
    const Index axes = reduceAxes(reduction);
    return !containsOp(size, Opcode::Load) && grid.simplifier.bounds(size).low >= 0 && !size.is(0) &&
           std::none_of(axes.begin(), axes.end(), [&](const Scalar& axis) { return mentions(size, axis); });
  };
  return !space.reductions.empty() && std::ranges::all_of(space.reductions, isBox);
}

void computeRow(Grid& grid, const Nest& nest, const RowSpace& space, const RowMapping& mapping,
                const Scalar& thread, const Point& point, const Scalar& valid) {
  RowThread share(grid, nest, mapping, thread);
  for (const Scalar& reduction : space.reductions) share.reduce(grid.simplifier(point(reduction)));
  share.store(space.columns, point, valid);
}

bool scheduleRows(Grid& grid, const Nest& nest) {
  const RowSpace space = RowSpace::of(nest);
  if (!hasBoxReductions(grid, space)) return false;
  const RowMapping mapping = chooseMapping(grid, nest, space);
  const Scalar length = grid.sizeOf(longestAxes(grid, space)), rows = grid.sizeOf(space.rows);
  const bool isShort = estimate(length) < tuning::kShortestSharedRow;
  const bool isUnshared = mapping.threadsPerRow == 1 && mapping.isAcrossRows;
  if (space.columns.empty() && (isShort || isUnshared))
    return grid.remarks.declined("row reductions", "one thread for each result is enough");

  const int64_t blocks = ceilingOf(std::max<int64_t>(estimate(rows), 1), mapping.rowsPerBlock);
  const int64_t toFillDevice = tuning::kSegmentBlocksPerSm * grid.target.smCount / blocks;
  const int64_t worthwhile = estimate(length) / (mapping.threadsPerRow * tuning::kSegmentTermsPerThread);
  const int64_t segments = std::min(toFillDevice, worthwhile);
  const bool canSplit = space.reductions.size() == 1 && space.columns.empty() && length.isConstant();
  if (canSplit && segments > 2) {
    splitReduction(grid, nest, space, std::bit_ceil<uint64_t>(length.integer() / segments));
  } else {
    launchRows(grid, nest, space, mapping);
  }
  return true;
}

}  // namespace baton::gpu
