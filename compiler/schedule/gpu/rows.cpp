#include "compiler/schedule/gpu/rows.h"

#include <algorithm>

#include "compiler/schedule/gpu/access_vectorizer.h"
#include "compiler/schedule/gpu/compensation.h"
#include "core/support/strings.h"

namespace baton::gpu {
namespace {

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
    const int width = mapping_.isAcrossRows ? 1 : rowVectorWidth(grid_, nest_, axes);
    const Scalar length = grid_.sizeOf(axes);
    const Scalar turns = grid_.simplifier(ceilDiv(length, width * threads));
    // An empty row must load nothing, so it needs the loop.
    const loop::Interval range = grid_.simplifier.bounds(turns);
    const bool fitsRegisters =
        range.low >= 1 && range.high <= tuning::kRowVectorsInFlight && grid_.isKnownToHost(turns);
    const int64_t together = fitsRegisters ? range.high : tuning::kRowVectorsInFlight / 2;
    vectorizer_.loop(fitsRegisters ? Scalar(1) : ceilDiv(turns, together), [&](const Scalar& round) {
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

}  // namespace

int mostRowLanes(const Nest& nest) {
  int lanes = 1;
  for (const Scalar& load : loadsOf(nest.value)) lanes = std::max(lanes, vectorLanes(load.dtype()));
  return std::min(lanes, tuning::kMostLanes);
}

int rowVectorWidth(Grid& grid, const Nest& nest, const Axes& axes) {
  return axes.empty() ? 1 : grid.widthFor(axes.back().extent, mostRowLanes(nest));
}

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

void launchRows(Grid& grid, const Nest& nest, const RowSpace& space, const RowMapping& mapping) {
  const Scalar rows = grid.sizeOf(space.rows);
  grid.chose(strFormat("row reductions, with blocks of {} rows by {} threads", mapping.rowsPerBlock,
                       mapping.threadsPerRow));
  grid.launch({ceilDiv(rows, mapping.rowsPerBlock), mapping.threads()}, [&](const ThreadPlace& place) {
    const Scalar wanted = place.block * mapping.rowsPerBlock + mapping.rowOf(place.thread);
    const Positions row = clampedPositions(grid, wanted, 1, rows);
    grid.awaitInputs();
    computeRow(grid, nest, space, mapping, place.thread, Point().at(space.rows, row.positions[0]),
               row.valid[0]);
  });
}

}  // namespace baton::gpu
