#include "compiler/schedule/cpu/tile_sums.h"

#include "compiler/schedule/cpu/paired.h"

namespace baton::schedule {

TileSums::TileSums(ScheduleBuilder& builder, const Product& product, int64_t rows, int64_t sets)
    : builder_(builder),
      product_(product),
      vectors_(product.tile.vectors),
      lanes_(product.tile.lanes),
      stepElements_(int64_t{product.tile.panelWidth()} * product.dot.group),
      registers_(rows * vectors_),
      sums_(sets * registers_) {
  for (Buffer& sum : sums_)
    sum = builder.cell(Scalar::ofInteger(product.dot.sum.withLanes(lanes_), 0), "sum");
}

Index TileSums::loadRight(const Scalar& position) {
  const int width = lanes_ * product_.dot.group;
  Index right;
  for (int v = 0; v < vectors_; ++v)
    right.push_back(builder_.let(product_.right.load({position + v * width}, width, true), "right"));
  return right;
}

Scalar TileSums::loadLeft(const Scalar& position) {
  return builder_.let(product_.left.load({position}, product_.dot.group, true), "left");
}

void TileSums::addStep(const Index& rowStarts, const Scalar& offset, const Scalar& position) {
  const Index right = loadRight(position);
  for (size_t row = 0; row < rowStarts.size(); ++row) {
    const Scalar left = loadLeft(rowStarts[row] + offset);
    for (int v = 0; v < vectors_; ++v) {
      const Buffer& sum = sums_[turn_ + row * vectors_ + v];
      builder_.set(sum, product_.dot.apply(sum(), left, right[v]));
    }
  }
  turn_ = (turn_ + registers_) % std::ssize(sums_);
}

void TileSums::addPair(const Index& rowStarts, const Scalar& offset, const Scalar& position, int sign) {
  const Index b0 = loadRight(position), b1 = loadRight(position + stepElements_);
  for (size_t row = 0; row < rowStarts.size(); ++row) {
    const Scalar a0 = loadLeft(rowStarts[row] + offset), a1 = loadLeft(rowStarts[row] + offset + 1);
    for (int v = 0; v < vectors_; ++v) {
      const Buffer& sum = sums_[row * vectors_ + v];
      const Scalar first = sign > 0 ? a0 + b1[v] : b1[v] - a0, second = sign > 0 ? a1 + b0[v] : a1 - b0[v];
      builder_.set(sum, loop::intrinsic("fma_in_place", first.dtype(), {first, second, sum()}));
    }
  }
}

void TileSums::addRun(const Index& leftRows, const Scalar& run, int64_t unrolled,
                      loop::Builder::LoopBody startRound) {
  const Scalar& length = product_.depth.back().extent;
  const Scalar first = builder_.let(builder_.simplifier(run * length * stepElements_), "run");
  Index rowStarts;
  for (const Scalar& row : leftRows) rowStarts.push_back(product_.left.position({row, 0}));
  if (product_.dot.isPaired) return addPairedRun(leftRows, rowStarts, run, first, startRound);
  builder_.count(length / unrolled, [&](const Scalar& round) {
    startRound(round);
    for (int64_t u = 0; u < unrolled; ++u) {
      const Scalar step = round * unrolled + u;
      addStep(rowStarts, step * product_.dot.group, first + step * stepElements_);
    }
  });
}

/// The plain steps that follow the last whole round also take the whole run, if some row cannot be paired.
void TileSums::addPairedRun(const Index& leftRows, const Index& rowStarts, const Scalar& run,
                            const Scalar& first, loop::Builder::LoopBody startRound) {
  const TapRows& taps = *product_.taps;
  const auto ofRow = [&](int64_t row, PairedTerm term) {
    return taps.rowTerms(leftRows[row], static_cast<int>(term));
  };
  const auto ofColumns = [&](int64_t v, PairedTerm term) {
    return taps.columnTerms.load({run, static_cast<int>(term), v * lanes_}, lanes_, true);
  };
  Scalar isPaired = ofRow(0, PairedTerm::IsPaired);
  for (int64_t row = 1; row < std::ssize(leftRows); ++row)
    isPaired = isPaired * ofRow(row, PairedTerm::IsPaired);
  isPaired = builder_.let(isPaired > 0, "paired");

  const int64_t length = product_.depth.back().extent.integer(), rounds = length / kPairedRound;
  TileSums scaled(builder_, product_, std::ssize(leftRows));
  builder_.ifThen(isPaired, [&] {
    for (int64_t i = 0; i < registers_; ++i)
      builder_.set(scaled.sums_[i],
                   -ofColumns(i % vectors_, PairedTerm::Excess) - ofRow(i / vectors_, PairedTerm::Excess));
    builder_.count(rounds, [&](const Scalar& round) {
      startRound(round);
      const Scalar step = round * kPairedRound;
      for (const int pair : {0, 1}) {
        const Scalar both = step + 2 * pair, single = step + 4 + pair;
        scaled.addPair(rowStarts, both, first + both * stepElements_, excessSign(2 * pair, length));
        scaled.addStep(rowStarts, single, first + single * stepElements_);
      }
    });
  });
  const Scalar done = builder_.decide(select(isPaired, rounds * kPairedRound, 0), length);
  builder_.count(length - done, [&](const Scalar& step) {
    scaled.addStep(rowStarts, done + step, first + (done + step) * stepElements_);
  });
  for (int64_t i = 0; i < registers_; ++i) {
    const Scalar scale = ofColumns(i % vectors_, PairedTerm::Scale) * ofRow(i / vectors_, PairedTerm::Scale);
    builder_.set(sums_[i], fma(scaled.sums_[i](), scale, sums_[i]()));
  }
}

Index TileSums::totals() const {
  Index totals(registers_);
  for (int64_t i = 0; i < std::ssize(sums_); ++i)
    totals[i % registers_] = i < registers_ ? sums_[i]() : totals[i % registers_] + sums_[i]();
  return totals;
}

}  // namespace baton::schedule
