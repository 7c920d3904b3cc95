#include "compiler/schedule/gpu/matrix.h"

#include <algorithm>

#include "compiler/schedule/gpu/compensation.h"
#include "compiler/schedule/gpu/elementwise.h"
#include "compiler/schedule/gpu/register_tile.h"

namespace baton::gpu {
namespace {

/// Runs the pipeline over the block's share of the depth: while one stage is multiplied, the others are
/// filled.
void mainLoop(Grid& grid, const MatrixProduct& product, const Tiling& tiling, const TilePlace& place,
              RegisterTile& registers) {
  OperandStages left(grid, product.left, tiling, tiling.rows, place.batch, place.down, place.thread);
  OperandStages right(grid, product.right, tiling, tiling.columns, place.batch, place.across, place.thread);
  const Scalar depthTiles =
      grid.simplifier(ceilDiv(grid.sizeOf(product.left.depth), tiling.depth * tiling.splits));
  const bool copies = product.left.isCopied || product.right.isCopied;
  const int ahead = tiling.stages - 1;
  const auto start = [&](OperandStages& side, const Scalar& depthTile) {
    const Scalar wanted = grid.simplifier(depthTile < depthTiles);
    if (!wanted.is(0)) side.start(place.split * depthTiles + depthTile, depthTile % tiling.stages, wanted);
  };
  const auto commit = [&] {
    if (copies) perform(grid.builder, Primitive::CommitCopies);
  };
  const auto prefetch = [&](const std::vector<OperandStages*>& sides, int depthTile) {
    for (OperandStages* side : sides) start(*side, depthTile);
    for (OperandStages* side : sides) side->finish();
  };

  // Weights can be on their way while the launch before this one is finishing.
  std::vector<OperandStages*> weights, inputs;
  for (OperandStages* side : {&left, &right}) (side->isConstant() ? weights : inputs).push_back(side);
  for (int depthTile = 0; depthTile < ahead; ++depthTile) prefetch(weights, depthTile);
  grid.awaitInputs();
  for (int depthTile = 0; depthTile < ahead; ++depthTile) {
    prefetch(inputs, depthTile);
    commit();
  }

  const int64_t greatestShare = ceilingOf(product.size.greatestDepth, tiling.splits);
  const int64_t tilesPerCarry =
      ceilingOf(tuning::kAdditionsPerCarry, tiling.additions(product, tiling.depth));
  Compensation compensation(grid, registers.sums(), Opcode::Add, tiling.additions(product, greatestShare));
  grid.loop(depthTiles, [&](const Scalar& depthTile) {
    if (copies) perform(grid.builder, Primitive::AwaitCopies, {ahead - 1});
    if (tiling.usesWgmma()) perform(grid.builder, Primitive::ShowToTensorCores);
    grid.barrier();
    registers.multiply(left, right, depthTile % tiling.stages, [&] {
      start(left, depthTile + ahead);
      start(right, depthTile + ahead);
      commit();
    });
    left.finish();
    right.finish();
    if (compensation.isNeeded())
      grid.builder.ifThen((depthTile + 1) % tilesPerCarry == 0, [&] { compensation.carry(); });
  });
  compensation.finish();
}

/// Takes a tile from shared memory to the result, in vectors along its rows. The blocks of a cluster share
/// it.
class Epilogue {
 public:
  Epilogue(Grid& grid, const Nest& nest, const MatrixProduct& product, const Tiling& tiling,
           const TilePlace& place)
      : grid_(grid), nest_(nest), product_(product), tiling_(tiling), place_(place) {}

  void store(const Buffer& tile) {
    const int across = tiling_.columns / width_, vectors = tiling_.rows * across;
    const int64_t share = ceilingOf(vectors, blocks_), turns = ceilingOf(share, tiling_.threads());
    const int together = turns <= tuning::kEpilogueVectorsInFlight
                             ? static_cast<int>(turns)
                             : grid_.widthFor(turns, tuning::kEpilogueVectorsInFlight);
    grid_.loop(turns / together, [&](const Scalar& round) {
      std::vector<Write> writes;
      for (int turn = 0; turn < together; ++turn) {
        const Scalar own = (round * together + turn) * tiling_.threads() + place_.thread;
        const Positions vector =
            clampedPositions(grid_, (blocks_ > 1 ? place_.split * share : 0) + own, 1, vectors);
        const Scalar& number = vector.positions[0];
        const Scalar valid = grid_.simplifier(vector.valid[0] && own < share);
        addVector(tile, number / across, number % across, valid, writes);
      }
      AccessVectorizer(grid_).store(nest_.target, writes);
    });
  }

 private:
  /// Adds up the slices, of every block in the cluster.
  Index totals(const Buffer& tile, const Scalar& row, const Scalar& column) {
    const int lanes = vectorLanes(tile.dtype());
    Index sums(width_);
    for (int partial = 0; partial < blocks_ * tiling_.slices; ++partial) {
      for (int first = 0; first < width_; first += lanes) {
        Scalar vector = tile.load({partial % tiling_.slices, row, column + first}, lanes, /*predicate=*/true);
        if (blocks_ > 1)
          vector = call(Primitive::LoadFromPeer, vector.dtype(), {vector, partial / tiling_.slices});
        vector = grid_.builder.let(vector);
        for (int i = 0; i < lanes; ++i)
          sums[first + i] = partial == 0 ? lane(vector, i) : sums[first + i] + lane(vector, i);
      }
    }
    return sums;
  }

  void addVector(const Buffer& tile, const Scalar& row, const Scalar& vector, const Scalar& valid,
                 std::vector<Write>& writes) {
    const Axes &rowAxes = product_.left.own, &columnAxes = product_.right.own;
    const Positions rows =
        clampedPositions(grid_, place_.down * tiling_.rows + row, 1, grid_.sizeOf(rowAxes));
    const Positions columns = clampedPositions(grid_, place_.across * (tiling_.columns / width_) + vector,
                                               width_, grid_.sizeOf(columnAxes));
    const Index sums = totals(tile, row, vector * width_);
    for (int i = 0; i < width_; ++i) {
      Point point = place_.batch;
      point.at(rowAxes, rows.positions[0])
          .at(columnAxes, columns.positions[i])
          .with(product_.reduction, sums[i]);
      writes.push_back(writeAt(nest_, point, valid && rows.valid[0] && columns.valid[i]));
    }
  }

  Grid& grid_;
  const Nest& nest_;
  const MatrixProduct& product_;
  const Tiling& tiling_;
  const TilePlace& place_;
  const int blocks_ = grid_.target.hasClusters() ? tiling_.splits : 1;
  const int width_ =
      std::clamp(vectorLanes(nest_.target.dtype()), vectorLanes(product_.sumType()), tuning::kMostLanes);
};

/// `nestFor` gives the nest for a block's split.
void launchTiles(Grid& grid, const MatrixProduct& product, const Tiling& tiling,
                 FunctionRef<Nest(const Scalar&)> nestFor) {
  const Index tiles =
      grid.simplifier({grid.sizeOf(product.batch), ceilDiv(grid.sizeOf(product.left.own), tiling.rows),
                       ceilDiv(grid.sizeOf(product.right.own), tiling.columns)});
  grid.launch({loop::product(tiles), tiling.threads(), tiling.splits}, [&](const ThreadPlace& place) {
    const Index tile = unflatten(place.block, tiles);
    computeTile(grid, nestFor(place.split), product, tiling,
                {Point().at(product.batch, tile[0]), tile[1], tile[2], place.split, place.thread});
  });
}

/// Without clusters, each split stores its sums, and a second launch adds them up.
void launchInTwoSteps(Grid& grid, const Nest& nest, const MatrixProduct& product, const Tiling& tiling) {
  const Scalar size = grid.sizeOf(nest.axes), position = flatten(nest.axes);
  const Buffer partials = grid.builder.allocate({tiling.splits, size}, product.sumType(), "partials");
  launchTiles(grid, product, tiling, [&](const Scalar& split) {
    return Nest{.axes = nest.axes,
                .target = partials,
                .position = split * size + position,
                .value = product.reduction,
                .predicate = true};
  });
  Nest second = nest;
  const Scalar total =
      loop::sum({tiling.splits}, [&](const Index& split) { return partials(split[0], position); });
  second.value = grid.simplifier(Point().with(product.reduction, total)(nest.value));
  scheduleSmallElementwise(grid, second);
}

}  // namespace

void computeTile(Grid& grid, const Nest& nest, const MatrixProduct& product, const Tiling& tiling,
                 const TilePlace& place) {
  const bool isCluster = tiling.splits > 1 && grid.target.hasClusters();
  RegisterTile registers(grid, product, tiling, place.thread);
  scoped(grid.builder, [&] { mainLoop(grid, product, tiling, place, registers); });
  grid.barrier();
  scoped(grid.builder, [&] {
    const Buffer tile = grid.builder.allocate({tiling.slices, tiling.rows, tiling.sumPitch()},
                                              product.sumType(), "tile", Scope::Shared);
    registers.store(tile);
    perform(grid.builder, isCluster ? Primitive::ClusterBarrier : Primitive::Barrier);
    Epilogue(grid, nest, product, tiling, place).store(tile);
    // A block's shared memory must outlive its peers' reads.
    if (isCluster) perform(grid.builder, Primitive::ClusterBarrier);
  });
}

void launchProduct(Grid& grid, const Nest& nest, const MatrixProduct& product, const Tiling& tiling) {
  grid.chose("a tiled product, " + tiling.str());
  if (tiling.splits == 1 || grid.target.hasClusters()) {
    launchTiles(grid, product, tiling, [&](const Scalar& /*split*/) { return nest; });
  } else {
    launchInTwoSteps(grid, nest, product, tiling);
  }
}

}  // namespace baton::gpu
