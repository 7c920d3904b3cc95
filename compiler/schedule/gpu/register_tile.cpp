#include "compiler/schedule/gpu/register_tile.h"

namespace baton::gpu {
namespace {

/// One `mma` covers 16 rows, 8 columns and two vectors of depth, as fragments of 8 rows by one vector. Of a
/// fragment of sums, each thread holds two neighbouring columns.
constexpr int kFragment = 8;

}  // namespace

RegisterTile::RegisterTile(Grid& grid, const MatrixProduct& product, const Tiling& tiling,
                           const Scalar& thread)
    : grid_(grid), product_(product), tiling_(tiling), rank_(thread % tiling.threadsPerRegisterTile()) {
  const Index place =
      unflatten(thread / tiling.threadsPerRegisterTile(),
                Index{tiling.slices, tiling.registerTilesDown(), tiling.registerTilesAcross()});
  slice_ = place[0];
  down_ = place[1];
  across_ = place[2];
  if (product.onTensorCores) {
    for (int row = 0; row < tiling.registerRows; row += kFragment)
      rows_.push_back(down_ * tiling.registerRows + row + rank_ / 4);
    for (int column = 0; column < tiling.registerColumns; column += kFragment) {
      const Scalar first = across_ * tiling.registerColumns + column + rank_ % 4 * 2;
      columns_.insert(columns_.end(), {first, first + 1});
    }
  } else {
    // Neighbouring threads take neighbouring rows and columns, which lie in different banks.
    for (int row = 0; row < tiling.registerRows; ++row)
      rows_.push_back(down_ + row * tiling.registerTilesDown());
    for (int column = 0; column < tiling.registerColumns; ++column)
      columns_.push_back(across_ + column * tiling.registerTilesAcross());
  }
  sums_ = grid.builder.allocate({rows_.size(), columns_.size()}, product.sumType(), "sums", Scope::Local);
  for (size_t i = 0; i < rows_.size() * columns_.size(); ++i) grid.builder.store(sums_, {i}, 0);
}

void RegisterTile::multiply(const OperandStages& left, const OperandStages& right, const Scalar& stage,
                            Builder::Body meanwhile) {
  if (tiling_.usesWgmma()) return multiplyInWarpgroup(left, right, stage, meanwhile);
  meanwhile();
  const int lanes = vectorLanes(product_.operandType()), depth = tiling_.depth / tiling_.slices;
  if (product_.onTensorCores) {
    for (int step = 0; step < depth; step += 2 * lanes)
      multiplyInWarp(left, right, stage, slice_ * depth + step);
  } else {
    grid_.loop(depth / lanes, [&](const Scalar& vector) {
      multiplyInThread(left, right, stage, slice_ * depth + vector * lanes);
    });
  }
}

void RegisterTile::multiplyInThread(const OperandStages& left, const OperandStages& right,
                                    const Scalar& stage, const Scalar& step) {
  Builder& builder = grid_.builder;
  Index a, b;
  for (const Scalar& row : rows_) a.push_back(builder.let(left.vectorAt(stage, row, step), "a"));
  for (const Scalar& column : columns_) b.push_back(builder.let(right.vectorAt(stage, column, step), "b"));
  for (size_t j = 0; j < b.size(); ++j) {
    for (size_t i = 0; i < a.size(); ++i) {
      Scalar sum = sums_(i, j);
      for (int k = 0; k < a[i].lanes(); ++k) sum = fma(lane(a[i], k), lane(b[j], k), sum);
      builder.store(sums_, {i, j}, sum);
    }
  }
}

void RegisterTile::multiplyInWarp(const OperandStages& left, const OperandStages& right, const Scalar& stage,
                                  const Scalar& step) {
  Builder& builder = grid_.builder;
  const int lanes = vectorLanes(product_.operandType());
  // Each thread names one row of one of four fragments.
  const auto fragments = [&](const OperandStages& side, const Scalar& row, const Scalar& vector) {
    return builder.let(call(Primitive::LoadFragments, kInt32.withLanes(4),
                            {side.vectorAt(stage, row, step + vector * lanes)}));
  };
  Index a, b;
  for (int row = 0; row < tiling_.registerRows; row += 2 * kFragment)
    a.push_back(fragments(left, down_ * tiling_.registerRows + row + rank_ % 16, rank_ / 16));
  for (int column = 0; column < tiling_.registerColumns; column += 2 * kFragment)
    b.push_back(fragments(right, across_ * tiling_.registerColumns + column + rank_ / 16 * 8 + rank_ % 8,
                          rank_ / 8 % 2));

  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < 2 * b.size(); ++j) {
      const auto placeOf = [&](int sum) { return Index{2 * i + sum / 2, 2 * j + sum % 2}; };
      Index operands{Scalar::ofInteger(product_.operandType(), 0)};
      for (int word = 0; word < 4; ++word) operands.push_back(lane(a[i], word));
      for (int word = 0; word < 2; ++word)
        operands.push_back(lane(b[j / 2], static_cast<int>(j % 2) * 2 + word));
      for (int sum = 0; sum < 4; ++sum) operands.push_back(sums_.at(placeOf(sum)));
      const Scalar result =
          builder.let(call(Primitive::MatrixMultiply, product_.sumType().withLanes(4), operands));
      for (int sum = 0; sum < 4; ++sum) builder.store(sums_, placeOf(sum), lane(result, sum));
    }
  }
}

void RegisterTile::multiplyInWarpgroup(const OperandStages& left, const OperandStages& right,
                                       const Scalar& stage, Builder::Body meanwhile) {
  constexpr int kWarpsPerWarpgroup = 4;
  Builder& builder = grid_.builder;
  const int count = static_cast<int>(rows_.size() * columns_.size());
  const auto placeOf = [](int sum) { return Index{sum / 2 % 2, sum / 4 * 2 + sum % 2}; };
  Index operands{
      left.vectorAt(stage, down_ / kWarpsPerWarpgroup * kWarpsPerWarpgroup * tiling_.registerRows, 0),
      right.vectorAt(stage, 0, 0)};
  for (int sum = 0; sum < count; ++sum) operands.push_back(sums_.at(placeOf(sum)));
  const DType dtype = product_.sumType().withLanes(count);
  const Scalar started = builder.let(call(Primitive::StartWarpgroupMultiply, dtype, operands));
  meanwhile();
  const Scalar result = builder.let(call(Primitive::AwaitWarpgroupMultiply, dtype, {started}));
  for (int sum = 0; sum < count; ++sum) builder.store(sums_, placeOf(sum), lane(result, sum));
}

void RegisterTile::store(const Buffer& tile) {
  std::vector<Write> writes;
  for (size_t i = 0; i < rows_.size(); ++i) {
    for (size_t j = 0; j < columns_.size(); ++j)
      writes.push_back({tile.position({slice_, rows_[i], columns_[j]}), sums_(i, j)});
  }
  AccessVectorizer(grid_).storeEvaluated(tile, writes);
}

}  // namespace baton::gpu
