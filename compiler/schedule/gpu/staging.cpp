#include "compiler/schedule/gpu/staging.h"

namespace baton::gpu {

OperandStages::OperandStages(Grid& grid, const Operand& operand, const Tiling& tiling, int rows, Point batch,
                             Scalar tile, Scalar thread)
    : grid_(grid),
      operand_(operand),
      tiling_(tiling),
      rows_(rows),
      lanes_(vectorLanes(operand.value.dtype())),
      batch_(std::move(batch)),
      tile_(std::move(tile)),
      thread_(std::move(thread)),
      shared_(grid.builder.allocate({tiling.stages, rows, tiling.operandPitch(operand.value.dtype())},
                                    operand.value.dtype(), "stages", Scope::Shared)) {}

void OperandStages::forEachVector(FunctionRef<void(const Index&, const Index&, const Scalar&)> take) const {
  const int count = rows_ * tiling_.depth / lanes_, threads = tiling_.threads();
  const int across = operand_.isTransposed ? tiling_.depth : tiling_.depth / lanes_;
  for (int first = 0; first < count; first += threads) {
    const Scalar number = thread_ + first, isOwn = grid_.simplifier(number < count);
    const Scalar row = min(number / across, count / across - 1), step = number % across;
    Index rows, steps;
    for (int lane = 0; lane < lanes_; ++lane) {
      rows.push_back(operand_.isTransposed ? row * lanes_ + lane : row);
      steps.push_back(operand_.isTransposed ? step : step * lanes_ + lane);
    }
    take(rows, steps, isOwn);
  }
}

OperandStages::Fetch OperandStages::fetchAt(const Index& rows, const Index& steps,
                                            const Scalar& depthTile) const {
  const Scalar size = grid_.sizeOf(operand_.own), depth = grid_.sizeOf(operand_.depth);
  const int width = operand_.isTransposed ? lanes_ : 1, together = grid_.widthFor(depth, lanes_);
  const Positions own = clampedPositions(grid_, (tile_ * rows_ + rows[0]) / width, width, size);
  Fetch fetch;
  for (int lane = 0; lane < lanes_; ++lane) {
    const Scalar step = depthTile * tiling_.depth + steps[lane];
    fetch.values.push_back(operand_.at(batch_, own.positions[lane % width], step));
    // Copies pass by the L1 cache, so rows that repeat the last would all queue for one line of the L2.
    const Scalar isRow = operand_.isCopied ? own.valid[0] : true;
    fetch.valid.push_back(grid_.simplifier(isRow && step / together < depth / together));
  }
  return fetch;
}

void OperandStages::start(const Scalar& depthTile, const Scalar& stage, const Scalar& wanted) {
  Builder& builder = grid_.builder;
  if (operand_.isCopied) {
    return builder.ifThen(wanted, [&] {
      forEachVector([&](const Index& rows, const Index& steps, const Scalar& isOwn) {
        const Fetch fetch = fetchAt(rows, steps, depthTile);
        const Scalar load = AccessVectorizer(grid_).asWideLoad(fetch.values);
        const Scalar to = vectorAt(stage, rows[0], steps[0]);
        builder.ifThen(isOwn, [&] {
          if (load.isNull())
            return AccessVectorizer(grid_).store(shared_,
                                                 maskedWrites(fetch, rows, steps, stage, /*predicate=*/true));
          const Scalar from = withOperands(load, {positionOf(load), true});
          perform(builder, Primitive::CopyAsync, {to, from, load.operands().back() && fetch.valid[0]});
        });
      });
    });
  }
  // Loads that are not wanted are masked, since a branch would end the life of the registers.
  forEachVector([&](const Index& rows, const Index& steps, const Scalar& isOwn) {
    Fetch fetch = fetchAt(rows, steps, depthTile);
    for (Scalar& valid : fetch.valid) valid = valid && wanted;
    const std::vector<Write> writes = maskedWrites(fetch, rows, steps, stage, isOwn && wanted);
    held_.insert(held_.end(), writes.begin(), writes.end());
  });
  Index values;
  for (const Write& write : held_) values.push_back(write.value);
  values = AccessVectorizer(grid_).evaluate(values);
  for (size_t i = 0; i < values.size(); ++i) held_[i].value = values[i];
}

std::vector<Write> OperandStages::maskedWrites(const Fetch& fetch, const Index& rows, const Index& steps,
                                               const Scalar& stage, const Scalar& predicate) const {
  std::vector<Write> writes;
  for (int lane = 0; lane < lanes_; ++lane) {
    const Scalar& valid = fetch.valid[lane];
    const Scalar value = guarded(valid, grid_.simplifier(fetch.values[lane]));
    const Scalar masked =
        value.op() == Opcode::Load ? value : select(valid, value, Scalar::ofInteger(value.dtype(), 0));
    writes.push_back({positionInStage(stage, rows[lane], steps[lane]), masked, predicate});
  }
  return writes;
}

void OperandStages::finish() { AccessVectorizer(grid_).storeEvaluated(shared_, std::exchange(held_, {})); }

Scalar OperandStages::vectorAt(const Scalar& stage, const Scalar& row, const Scalar& step) const {
  return shared_.load({positionInStage(stage, row, step)}, lanes_, true);
}

Scalar OperandStages::positionInStage(const Scalar& stage, const Scalar& row, const Scalar& step) const {
  if (!tiling_.usesWgmma()) return shared_.position({stage, row, step});
  // The last remainder changes nothing, but tells the simplifier the range.
  const Scalar vector = floorMod((step / lanes_) ^ (row % kSwizzledVectors), kSwizzledVectors);
  return shared_.position({stage, row, vector * lanes_ + step % lanes_});
}

}  // namespace baton::gpu
