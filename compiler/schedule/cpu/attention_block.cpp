#include "compiler/schedule/cpu/attention_block.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "compiler/schedule/cpu/map.h"
#include "compiler/schedule/cpu/tile.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

/// Fewer keys would not repay the rescaling of each row's sums after a block.
constexpr int64_t kLeastBlockKeys = 32;
/// Up to this many rows read keys and values where they lie. More repay packing them.
constexpr int64_t kMostRowsInPlace = 8;
/// A block is passed over only if the squares of its operands sum to less. No product is then larger.
constexpr double kModestProduct = 1e24;
/// The weight of a score that is this far below its row's greatest is 0 in float32.
constexpr double kNegligibleGap = 200;

/// A number that a score does not exceed while its product is modest, and which does not depend on the
/// product. It is infinite where nothing is known.
Scalar ceilingOfScore(const Scalar& score, const Scalar& product) {
  const auto varies = [&](const Scalar& part) { return containsOp(part, Opcode::Reduce); };
  if (!varies(score)) return score;
  const Scalar unknown = Scalar::ofReal(kFloat32, INFINITY);
  if (same(score, product)) return Scalar::ofReal(kFloat32, 2 * kModestProduct);
  if (score.op() == Opcode::Select && !varies(score.operand(0))) {
    return select(score.operand(0), ceilingOfScore(score.operand(1), product),
                  ceilingOfScore(score.operand(2), product));
  }
  if (score.op() != Opcode::Add && score.op() != Opcode::Mul && score.op() != Opcode::Div) return unknown;
  const Scalar &a = score.operand(0), &b = score.operand(1);
  if (varies(a) && varies(b)) return unknown;
  const Scalar &varying = varies(a) ? a : b, &fixed = varies(a) ? b : a;
  const bool keepsOrder = score.op() == Opcode::Add || (fixed.isConstant() && fixed.real() > 0 &&
                                                        (score.op() == Opcode::Mul || varies(a)));
  return keepsOrder ? binary(score.op(), ceilingOfScore(varying, product), fixed) : unknown;
}

Scalar greatestLane(Scalar vector) {
  for (int half = vector.lanes() / 2; half >= 1; half /= 2) {
    std::vector<int> low(half), high(half);
    std::iota(low.begin(), low.end(), 0);
    std::iota(high.begin(), high.end(), half);
    vector = greaterOf(loop::shuffle({vector}, low), loop::shuffle({vector}, high));
  }
  return vector;
}

Scalar filledWith(double number, int lanes) { return Scalar::ofReal(kFloat32.withLanes(lanes), number); }

}  // namespace

AttentionSizes::AttentionSizes(const ScheduleBuilder& builder, const Attention& attention,
                               int64_t mostChunkRows)
    : lanes(builder.lanesFor(kFloat32)),
      tileVectors(builder.cpu.vectorRegisters / 8),
      blockKeys(std::max<int64_t>(kLeastBlockKeys, int64_t{tileVectors} * lanes)),
      depth(attention.depth.extent.integer()),
      paddedColumns(ceilingOf(attention.column.extent.integer(), lanes) * lanes) {
  int64_t fixedRows = 1;
  for (const Axis& axis : attention.rows) fixedRows *= axis.extent.known().value_or(1);
  lowTileRows = std::max<int64_t>(fixedRows % kAttentionTileRows, 1);
  paddedRows = ceilingOf(mostChunkRows + kAttentionTileRows, lanes) * lanes;
}

void placeAmong(ScheduleBuilder& builder, const Axes& axes, const Scalar& position, loop::Rewriter& place) {
  const Index at = unflatten(position, extentsOf(axes));
  for (size_t i = 0; i < axes.size(); ++i) place.replace(axes[i].var, builder.bounded(at[i], axes[i].extent));
}

void storeOver(ScheduleBuilder& builder, const Axes& axes, const Buffer& target, const Scalar& position,
               const Scalar& value, const Scalar& predicate) {
  const loop::Stmt store{.kind = loop::Stmt::Kind::Store,
                         .value = value,
                         .buffer = target,
                         .index = {position},
                         .predicate = predicate};
  scheduleMap(builder, makeNest({varsOf(axes), extentsOf(axes), &store}, builder.simplifier));
}

RunningSums::RunningSums(ScheduleBuilder& builder, const Attention& attention, const AttentionSizes& sizes,
                         Scalar firstRow, Scalar rows)
    : builder_(builder),
      attention_(attention),
      sizes_(sizes),
      lanes_(sizes.lanes),
      firstRow_(std::move(firstRow)),
      rows_(std::move(rows)) {
  const int64_t paddedDepth = ceilingOf(sizes.depth, lanes_) * lanes_;
  greatest = allocate({sizes.paddedRows}, "greatest");
  values = allocate({sizes.paddedRows, sizes.paddedColumns}, "values");
  queries_ = allocate({sizes.paddedRows, paddedDepth}, "queries");
  scores_ = allocate({sizes.paddedRows, sizes.blockKeys}, "scores");
  totals_ = allocate({sizes.paddedRows, lanes_}, "totals");
  factors_ = allocate({sizes.paddedRows}, "factors");
  // Were this minus infinity, the scores of hidden keys would differ from it by NaN.
  builder.count(ceilDiv(rows_, lanes_), [&](const Scalar& i) {
    builder.store(greatest, {i * lanes_}, filledWith(-FLT_MAX, lanes_));
  });
  builder.count(rows_, [&](const Scalar& row) {
    loop::Rewriter place;
    placeAmong(builder, attention.rows, firstRow_ + row, place);
    for (int64_t first = 0; first < paddedDepth; first += lanes_)
      builder.store(queries_, {row, first}, elementsOf(place(attention.query), attention.depth, 0, first));
    for (int64_t column = 0; column < sizes.paddedColumns; column += lanes_)
      builder.store(values, {row, column}, filledWith(0, lanes_));
    builder.store(totals_, {row, 0}, filledWith(0, lanes_));
  });
}

Buffer RunningSums::allocate(const Index& shape, Symbol name) {
  return builder_.allocate(shape, kFloat32, name);
}

Scalar RunningSums::totalOf(const Scalar& row) const {
  return horizontal(Opcode::Add, totals_.load({row, 0}, lanes_, true));
}

Scalar RunningSums::elementsOf(const Scalar& operand, const Axis& axis, const Scalar& key,
                               const Scalar& first) {
  VectorTile tile(builder_, lanes_);
  const Scalar element = first + tile.lane();
  const Scalar placed = substitute(operand, Index{attention_.keys.var, axis.var}, Index{key, element});
  tile.addPoint({}, {});
  return tile.evaluate(when(element < axis.extent, placed, 0.0)).front();
}

void RunningSums::addBlock(const Scalar& firstKey, const Scalar& count) {
  firstKey_ = firstKey;
  count_ = count;
  vectors_ = builder_.decide(ceilDiv(count, lanes_), sizes_.blockKeys / lanes_);
  const Scalar areFew = rows_ <= kMostRowsInPlace;
  builder_.ifThen(!isHidden(), [&] {
    builder_.vary(areFew, [&] { multiplyKeysInPlace(); }, [&] { multiplyPackedKeys(); });
    finishScores();
    weigh();
    builder_.vary(areFew, [&] { addValuesInPlace(); }, [&] { addPackedValues(); });
  });
}

loop::Rewriter RunningSums::placeInBlock(const Scalar& row, const Scalar& key) {
  loop::Rewriter place;
  placeAmong(builder_, attention_.rows, firstRow_ + row, place);
  place.replace(attention_.keys.var, firstKey_ + key);
  return place;
}

/// A causal mask hides nearly half of a long prompt's blocks. For a few rows, the test would cost as much as
/// it saves.
Scalar RunningSums::isHidden() {
  const Scalar ceiling = ceilingOfScore(attention_.score, attention_.product);
  const Scalar areMany = builder_.simplifier(rows_ > kMostRowsInPlace);
  if (!mentions(ceiling, attention_.keys.var) || areMany.is(0)) return false;
  const Buffer hidden = builder_.cell(false, "hidden");
  builder_.ifThen(areMany, [&] {
    builder_.ifThen(areScoresNegligible(ceiling), [&] { builder_.set(hidden, areOperandsModest()); });
  });
  return hidden();
}

Scalar RunningSums::areScoresNegligible(const Scalar& ceiling) {
  const Buffer negligible = builder_.cell(true, "negligible");
  // The last row is the likeliest to see the block.
  builder_.count(rows_, [&](const Scalar& fromEnd) {
    builder_.ifThen(negligible(), [&] {
      const Scalar row = builder_.bounded(rows_ - 1 - fromEnd, rows_), key = Scalar::var("key");
      const Scalar limit = builder_.let(greatest(row) - kNegligibleGap, "limit");
      const Scalar most = when(key < count_, placeInBlock(row, key)(ceiling), loop::lowest(kFloat32));
      const Buffer seen = builder_.cell(filledWith(0, lanes_), "seen");
      builder_.count(vectors_, [&](const Scalar& vector) {
        VectorTile tile(builder_, lanes_);
        tile.addPoint({key}, {vector * lanes_ + tile.lane()});
        const Scalar isLow = broadcast(tile.evaluate(most).front(), lanes_) < limit;
        builder_.set(seen, select(isLow, seen(), filledWith(1, lanes_)));
      });
      builder_.set(negligible, greatestLane(seen()) < 1.0);
    });
  });
  return negligible();
}

/// A NaN or an infinity reaches the result even through a weight of 0, so its block must be computed.
Scalar RunningSums::areOperandsModest() {
  const Buffer squares = builder_.cell(filledWith(0, lanes_), "squares");
  const auto addSquares = [&](const Index& vectors) {
    Scalar sum = filledWith(0, lanes_);
    for (const Scalar& vector : vectors) sum = builder_.let(fma(vector, vector, sum), "sum");
    builder_.set(squares, squares() + sum);
  };
  builder_.count(rows_, [&](const Scalar& row) {
    Index vectors;
    for (int64_t step = 0; step < sizes_.depth; step += lanes_)
      vectors.push_back(queries_.load({row, step}, lanes_, true));
    addSquares(vectors);
  });
  builder_.count(count_, [&](const Scalar& key) {
    Index vectors;
    for (int64_t step = 0; step < sizes_.depth; step += lanes_)
      vectors.push_back(elementsOf(attention_.key, attention_.depth, firstKey_ + key, step));
    for (int64_t column = 0; column < sizes_.paddedColumns; column += lanes_)
      vectors.push_back(elementsOf(attention_.value, attention_.column, firstKey_ + key, column));
    addSquares(vectors);
  });
  return horizontal(Opcode::Add, squares()) < kModestProduct;
}

/// The processor does not foresee these reads, since other heads lie between one key and the next.
void RunningSums::prefetch(const Scalar& operand, const Axis& axis, const Scalar& key,
                           const Scalar& element) {
  const Index place{min(key, attention_.keys.extent - 1), min(element, axis.extent - 1)};
  for (const Scalar& load : loadsOf(operand)) {
    if (!mentions(load, attention_.keys.var) || !mentions(load, axis.var) || loadsOf(load).size() > 1)
      continue;
    const Scalar ahead = builder_.simplifier(substitute(load, Index{attention_.keys.var, axis.var}, place));
    builder_.evaluate(loop::intrinsic("prefetch", kInt32, {ahead}));
  }
}

void RunningSums::multiplyTile(const Panel& panel, const Scalar& firstRow, int64_t rows, Operand right,
                               Finish finish) {
  std::vector<Buffer> sums;
  for (int64_t i = 0; i < rows * panel.vectors; ++i)
    sums.push_back(builder_.cell(filledWith(0, lanes_), "sum"));
  builder_.count(panel.depth, [&](const Scalar& step) {
    Index across;
    for (int64_t v = 0; v < panel.vectors; ++v)
      across.push_back(builder_.let(right(step, panel.firstColumn + v * lanes_), "right"));
    for (int64_t row = 0; row < rows; ++row) {
      const Scalar left = builder_.let(panel.left(firstRow + row, step), "left");
      for (int64_t v = 0; v < panel.vectors; ++v) {
        const Buffer& sum = sums[row * panel.vectors + v];
        builder_.set(sum, fma(left, across[v], sum()));
      }
    }
  });
  for (int64_t i = 0; i < rows * panel.vectors; ++i)
    finish(firstRow + i / panel.vectors, panel.firstColumn + i % panel.vectors * lanes_, sums[i]());
}

void RunningSums::multiply(const Panel& panel, Operand right, Finish finish) {
  const Scalar whole = builder_.decide(rows_ / kAttentionTileRows), done = whole * kAttentionTileRows;
  builder_.count(whole, [&](const Scalar& tile) {
    multiplyTile(panel, tile * kAttentionTileRows, kAttentionTileRows, right, finish);
  });
  builder_.count(ceilDiv(rows_ - done, sizes_.lowTileRows), [&](const Scalar& tile) {
    multiplyTile(panel, done + tile * sizes_.lowTileRows, sizes_.lowTileRows, right, finish);
  });
}

/// With the keys transposed, each lane of a tile sums one key's product.
void RunningSums::multiplyPackedKeys() {
  const Buffer packed = allocate({queries_.dim(1), sizes_.blockKeys}, "keys");
  builder_.count({vectors_, queries_.dim(1) / lanes_}, [&](const Index& at) {
    Index square;
    for (int key = 0; key < lanes_; ++key) {
      const Scalar held = builder_.decide(firstKey_ + min(at[0] * lanes_ + key, count_ - 1));
      square.push_back(builder_.let(elementsOf(attention_.key, attention_.depth, held, at[1] * lanes_)));
    }
    square = transposeVectors(square);
    for (int step = 0; step < lanes_; ++step)
      builder_.store(packed, {at[1] * lanes_ + step, at[0] * lanes_}, square[step]);
  });
  const auto multiplyColumns = [&](const Scalar& first, int64_t vectors) {
    multiply(
        {queries_, sizes_.depth, first, vectors},
        [&](const Scalar& step, const Scalar& key) { return packed.load({step, key}, lanes_, true); },
        [&](const Scalar& row, const Scalar& key, const Scalar& sums) {
          builder_.store(scores_, {row, key}, sums);
        });
  };
  // The last block may be short, and then half a panel may do.
  const int64_t width = int64_t{sizes_.tileVectors} * lanes_;
  builder_.count(ceilDiv(count_, width), [&](const Scalar& panel) {
    builder_.vary(
        count_ - panel * width > width / 2, [&] { multiplyColumns(panel * width, sizes_.tileVectors); },
        [&] { multiplyColumns(panel * width, sizes_.tileVectors / 2); });
  });
}

/// Each key's product is summed across a vector, and the vectors of several keys are then folded together.
void RunningSums::multiplyKeysInPlace() {
  const Scalar share = builder_.decide(ceilDiv(Scalar(lanes_), max(rows_, 1)), lanes_);
  builder_.count({vectors_, rows_}, [&](const Index& at) {
    const Scalar first = at[0] * lanes_, &row = at[1];
    // Each row fetches a share of these keys' values.
    builder_.count(share, [&](const Scalar& key) {
      for (int64_t column = 0; column < sizes_.paddedColumns; column += lanes_)
        prefetch(attention_.value, attention_.column, firstKey_ + first + row * share + key, column);
    });
    Index keys, sums(lanes_);
    for (int key = 0; key < lanes_; ++key)
      keys.push_back(builder_.decide(firstKey_ + min(first + key, count_ - 1)));
    for (int64_t step = 0; step < sizes_.depth; step += lanes_) {
      const Scalar query = builder_.let(queries_.load({row, step}, lanes_, true), "query");
      for (int key = 0; key < lanes_; ++key) {
        const Scalar elements = elementsOf(attention_.key, attention_.depth, keys[key], step);
        sums[key] = builder_.let(step == 0 ? query * elements : fma(query, elements, sums[key]), "sum");
      }
    }
    builder_.store(scores_, {row, first}, foldLanes(Opcode::Add, sums).front());
  });
}

/// Scales and masks the products, and finds each row's new greatest score.
void RunningSums::finishScores() {
  builder_.count(rows_, [&](const Scalar& row) {
    const Scalar key = Scalar::var("key");
    loop::Rewriter place = placeInBlock(row, key);
    place.replace(attention_.product, scores_(row, key));
    const Scalar score = when(key < count_, place(attention_.score), loop::lowest(kFloat32));
    const Buffer leaders = builder_.cell(broadcast(greatest(row), lanes_), "leaders");
    builder_.count(vectors_, [&](const Scalar& vector) {
      VectorTile tile(builder_, lanes_);
      tile.addPoint({key}, {vector * lanes_ + tile.lane()});
      const Scalar scores = builder_.let(tile.evaluate(score).front(), "scores");
      builder_.store(scores_, {row, vector * lanes_}, scores);
      builder_.set(leaders, greaterOf(scores, leaders()));
    });
    builder_.store(factors_, {row}, greatestLane(leaders()));
  });
}

/// Turns the scores into weights, and adds those to the totals.
void RunningSums::weigh() {
  builder_.count(ceilDiv(rows_, lanes_), [&](const Scalar& vector) {
    const Index at{vector * lanes_};
    const Scalar after = builder_.let(factors_.load(at, lanes_, true), "greatest");
    builder_.store(factors_, at, exp(greatest.load(at, lanes_, true) - after));
    builder_.store(greatest, at, after);
  });
  builder_.count(rows_, [&](const Scalar& row) {
    const Scalar shift = builder_.let(greatest(row), "shift");
    const Buffer total = builder_.cell(filledWith(0, lanes_), "total");
    builder_.count(vectors_, [&](const Scalar& vector) {
      const Index at{row, vector * lanes_};
      const Scalar weights = builder_.let(exp(scores_.load(at, lanes_, true) - shift), "weights");
      builder_.store(scores_, at, weights);
      builder_.set(total, total() + weights);
    });
    builder_.store(totals_, {row, 0}, fma(totals_.load({row, 0}, lanes_, true), factors_(row), total()));
  });
}

void RunningSums::addValues(Operand value) {
  const auto addColumns = [&](const Scalar& first, int64_t vectors) {
    multiply({scores_, count_, first, vectors}, value,
             [&](const Scalar& row, const Scalar& column, const Scalar& sums) {
               builder_.store(values, {row, column},
                              fma(values.load({row, column}, lanes_, true), factors_(row), sums));
             });
  };
  const int64_t width = int64_t{sizes_.tileVectors} * lanes_, rest = sizes_.paddedColumns % width;
  builder_.count(sizes_.paddedColumns / width,
                 [&](const Scalar& panel) { addColumns(panel * width, sizes_.tileVectors); });
  if (rest > 0) addColumns(sizes_.paddedColumns - rest, rest / lanes_);
}

void RunningSums::addValuesInPlace() {
  addValues([&](const Scalar& key, const Scalar& column) {
    prefetch(attention_.key, attention_.depth, firstKey_ + sizes_.blockKeys + key, column);
    return elementsOf(attention_.value, attention_.column, firstKey_ + key, column);
  });
}

/// A head's values lie far apart in most layouts, where they would evict each other from L1.
void RunningSums::addPackedValues() {
  const Buffer packed = allocate({sizes_.blockKeys, sizes_.paddedColumns}, "values");
  builder_.count(count_, [&](const Scalar& key) {
    for (int64_t column = 0; column < sizes_.paddedColumns; column += lanes_)
      builder_.store(packed, {key, column},
                     elementsOf(attention_.value, attention_.column, firstKey_ + key, column));
  });
  addValues(
      [&](const Scalar& key, const Scalar& column) { return packed.load({key, column}, lanes_, true); });
}

}  // namespace baton::schedule
