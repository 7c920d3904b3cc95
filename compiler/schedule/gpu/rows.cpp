#include "compiler/schedule/gpu/rows.h"

#include <algorithm>
#include <bit>

#include "compiler/schedule/gpu/compensation.h"
#include "compiler/schedule/gpu/lanes.h"

namespace baton::gpu {
namespace {

/// How many vectors a thread has under way at once. A row that fits them is read only once.
constexpr int64_t kVectorsInFlight = 8;

int widthOf(Grid& grid, const Nest& nest, const Axes& axes) {
  int lanes = 1;
  for (const Scalar& load : loadsOf(nest.value)) lanes = std::max(lanes, vectorLanes(load.dtype()));
  return axes.empty() ? 1 : grid.widthFor(axes.back().extent, std::min(lanes, kMostLanes));
}

class RowTeam {
 public:
  RowTeam(Grid& grid, const Nest& nest, const Teams& teams, const Scalar& thread)
      : grid_(grid),
        nest_(nest),
        teams_(teams),
        team_(teams.teamOf(thread)),
        member_(teams.memberOf(thread)) {}

  void reduce(const Scalar& reduction) {
    if (reduction.op() != Opcode::Reduce) return;
    const Opcode combiner = reduction.node()->combiner;
    const Scalar identity = identityOf(combiner, reduction.dtype());
    const Buffer total = grid_.builder.cell(identity, "total");
    const Axes axes = axesOf(reduction);
    Compensation compensation(grid_, total, combiner, ceilDiv(grid_.sizeOf(axes), teams_.size));
    share(axes, [&](const Run& run) {
      Index terms;
      for (const Scalar& position : run.positions)
        terms.push_back(Point().at(axes, position)(reduction.operand(0)));
      terms = lanes_.evaluate(terms);
      for (size_t i = 0; i < terms.size(); ++i)
        grid_.builder.set(total, select(run.valid[i], accumulated(combiner, total(), terms[i]), total()));
      compensation.carry();
    });
    compensation.finish();
    lanes_.define(reduction, combine(combiner, grid_.builder.let(total())));
  }

  void store(const Axes& columns, const Point& row, const Scalar& valid) {
    share(columns, [&](const Run& run) {
      std::vector<Write> writes;
      for (size_t i = 0; i < run.positions.size(); ++i)
        writes.push_back(writeAt(nest_, Point(row).at(columns, run.positions[i]), valid && run.valid[i]));
      lanes_.store(nest_.target, writes);
    });
  }

 private:
  /// Deals out the positions on the axes, a vector to each member in turn.
  void share(const Axes& axes, FunctionRef<void(const Run&)> take) {
    const int width = teams_.adjacent ? widthOf(grid_, nest_, axes) : 1;
    const Scalar length = grid_.sizeOf(axes), turns = grid_.simplifier(ceilDiv(length, width * teams_.size));
    const int64_t together = turns.known().value_or(kVectorsInFlight + 1) <= kVectorsInFlight
                                 ? std::max<int64_t>(turns.integer(), 1)
                                 : kVectorsInFlight / 2;
    lanes_.loop(ceilDiv(turns, together), [&](const Scalar& round) {
      Run all;
      for (int64_t turn = 0; turn < together; ++turn) {
        const Run run = runOf(grid_, (round * together + turn) * teams_.size + member_, width, length);
        all.positions.insert(all.positions.end(), run.positions.begin(), run.positions.end());
        all.valid.insert(all.valid.end(), run.valid.begin(), run.valid.end());
      }
      take(all);
    });
  }

  /// Gives every member the fold of all their values.
  Scalar combine(Opcode combiner, Scalar value) {
    constexpr int kMostRead = 16;
    Builder& builder = grid_.builder;
    // Members that are `agreeing` apart may still differ.
    int agreeing = 1;
    if (grid_.target.isCuda() && teams_.adjacent && value.dtype().bits <= 32) {
      const DType word = value.dtype().isFloat() ? kFloat32 : kInt32;
      for (; agreeing < std::min(teams_.size, kWarpThreads); agreeing *= 2) {
        const Scalar other = builder.let(call(Primitive::Exchange, word, {cast(word, value), agreeing}));
        value = builder.let(binary(combiner, value, cast(value.dtype(), other)));
      }
    }
    while (agreeing < teams_.size) {
      const int parts = teams_.size / agreeing, read = std::min(parts, kMostRead);
      const Buffer shared = builder.allocate({parts, teams_.count}, value.dtype(), "parts", Scope::Shared);
      builder.store(shared, {member_ / agreeing, team_}, value, grid_.simplifier(member_ % agreeing == 0));
      grid_.barrier();
      agreeing *= read;
      const Scalar first = member_ / agreeing * read;
      value = shared(first, team_);
      for (int part = 1; part < read; ++part) value = binary(combiner, value, shared(first + part, team_));
      value = builder.let(value);
    }
    return value;
  }

  Grid& grid_;
  const Nest& nest_;
  const Teams& teams_;
  const Scalar team_, member_;
  Lanes lanes_{grid_};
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

Teams chooseTeams(Grid& grid, const Nest& nest, const RowSpace& space) {
  constexpr int64_t kVectorsPerThread = 4, kThreadsPerProcessor = 1024, kBlockThreads = 128;
  const Target& target = grid.target;
  const int64_t rows = std::max<int64_t>(estimate(grid.sizeOf(space.rows)), 1);
  const Axes axes = longestAxes(grid, space);
  const int64_t length = estimate(grid.sizeOf(axes));
  const Scalar& term = space.reductions.back();
  const bool acrossRows = !space.rows.empty() && grid.runsAlong(term, space.rows.back()) &&
                          !grid.runsAlong(term, axesOf(term).back()) && rows >= kWarpThreads;
  const int64_t affordable = target.processors * kThreadsPerProcessor / rows;
  if (acrossRows) {
    const int size =
        powerOfTwoFor(std::min(affordable, length / kVectorsPerThread), target.mostThreads / kWarpThreads);
    return {std::max<int>(kWarpThreads, kBlockThreads / size), size, false};
  }
  const int64_t vectors = ceilingOf(length, widthOf(grid, nest, axes));
  const int size = powerOfTwoFor(
      std::max(ceilingOf(vectors, kVectorsPerThread), std::min({vectors, affordable, int64_t{kWarpThreads}})),
      target.mostThreads);
  const int threads =
      powerOfTwoFor(std::max<int64_t>(rows * size / target.processors / 2, kWarpThreads), kBlockThreads);
  return {std::max(threads / size, 1), size};
}

void launchRows(Grid& grid, const Nest& nest, const RowSpace& space, const Teams& teams) {
  const Scalar rows = grid.sizeOf(space.rows);
  grid.launch({ceilDiv(rows, teams.count), teams.count * teams.size}, [&](const ThreadPlace& place) {
    const Run row = runOf(grid, place.block * teams.count + teams.teamOf(place.thread), 1, rows);
    grid.awaitInputs();
    computeRow(grid, nest, space, teams, place.thread, Point().at(space.rows, row.positions[0]),
               row.valid[0]);
  });
}

/// Schedules a long reduction with few results as two: of pieces, then of their totals.
void reduceInPieces(Grid& grid, const Nest& nest, const RowSpace& space, int64_t pieceLength) {
  const Scalar& whole = space.reductions[0];
  const Opcode combiner = whole.node()->combiner;
  const Axes axes = axesOf(whole);
  const Scalar length = grid.sizeOf(axes), pieces = ceilDiv(length, pieceLength),
               rows = grid.sizeOf(space.rows);
  const Buffer totals = grid.builder.allocate({pieces, rows}, whole.dtype(), "totals");
  const auto totalAt = [&](const Scalar& piece) { return piece * rows + flatten(space.rows); };

  const Axis piece{grid.simplifier.freshVar("piece", pieces), pieces};
  Nest first{{piece}, totals, grid.simplifier(totalAt(piece.var)), {}, true};
  first.axes.insert(first.axes.end(), space.rows.begin(), space.rows.end());
  const int width = grid.widthFor(length, kMostLanes);
  first.value = grid.simplifier(reduce(combiner, {pieceLength / width, width}, [&](const Index& at) {
    const Scalar vector = piece.var * (pieceLength / width) + at[0], vectors = length / width;
    const Scalar term = Point().at(axes, min(vector, vectors - 1) * width + at[1])(whole.operand(0));
    return select(vector < vectors, term, identityOf(combiner, whole.dtype()));
  }));
  const RowSpace firstSpace{first.axes, {}, {first.value}};
  launchRows(grid, first, firstSpace, chooseTeams(grid, first, firstSpace));

  Nest second = nest;
  const Scalar total =
      reduce(combiner, {pieces}, [&](const Index& at) { return totals.at({totalAt(at[0])}); });
  second.value = grid.simplifier(Point().with(whole, total)(nest.value));
  const RowSpace secondSpace = RowSpace::of(second);
  launchRows(grid, second, secondSpace, chooseTeams(grid, second, secondSpace));
}

}  // namespace

bool suitsTeams(Grid& grid, const RowSpace& space) {
  const auto isBox = [&](const Scalar& reduction) {
    const Scalar size = product(reduceExtents(reduction));
    const Index axes = reduceAxes(reduction);
    return !containsOp(size, Opcode::Load) && grid.simplifier.bounds(size).low >= 0 && !size.is(0) &&
           std::none_of(axes.begin(), axes.end(), [&](const Scalar& axis) { return mentions(size, axis); });
  };
  return !space.reductions.empty() && std::ranges::all_of(space.reductions, isBox);
}

void computeRow(Grid& grid, const Nest& nest, const RowSpace& space, const Teams& teams, const Scalar& thread,
                const Point& point, const Scalar& valid) {
  RowTeam team(grid, nest, teams, thread);
  for (const Scalar& reduction : space.reductions) team.reduce(grid.simplifier(point(reduction)));
  team.store(space.columns, point, valid);
}

bool scheduleRows(Grid& grid, const Nest& nest) {
  constexpr int64_t kShortestShared = 32, kShortestPiece = 32;
  const RowSpace space = RowSpace::of(nest);
  if (!suitsTeams(grid, space)) return false;
  const Teams teams = chooseTeams(grid, nest, space);
  const Scalar length = grid.sizeOf(longestAxes(grid, space)), rows = grid.sizeOf(space.rows);
  if (space.columns.empty() && (estimate(length) < kShortestShared || (teams.size == 1 && !teams.adjacent)))
    return false;

  const int64_t blocks = ceilingOf(std::max<int64_t>(estimate(rows), 1), teams.count);
  const int64_t pieces =
      std::min(4 * grid.target.processors / blocks, estimate(length) / (teams.size * kShortestPiece));
  if (pieces > 2 && space.reductions.size() == 1 && space.columns.empty() && length.isConstant()) {
    reduceInPieces(grid, nest, space, std::bit_ceil<uint64_t>(length.integer() / pieces));
  } else {
    launchRows(grid, nest, space, teams);
  }
  return true;
}

}  // namespace baton::gpu
