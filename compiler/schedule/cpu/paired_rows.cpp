// The part of paired.h that runs with the kernel.
#include "compiler/schedule/cpu/paired.h"
#include "compiler/schedule/cpu/tile.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

constexpr int64_t kOneBits = 0x3f800000, kExponentBits = 0x7f800000;
/// Scales stay within 2^60 of 1, so that neither they nor their inverses overflow with a column's.
constexpr int64_t kFarthestBits = int64_t{60} << 23;
/// The terms of a row are padded to a power of two.
constexpr int64_t kTermsOfRow = 4;

void setTerm(ScheduleBuilder& builder, const Buffer& terms, const Scalar& row, PairedTerm term,
             const Scalar& value) {
  builder.store(terms, {row, static_cast<int>(term)}, value);
}

class RowScaler {
 public:
  RowScaler(ScheduleBuilder& builder, const PairedWeights& weights, const Buffer& rows, const Buffer& terms)
      : builder_(builder),
        weights_(weights),
        rows_(rows),
        lanes_(builder.lanesFor(kFloat32)),
        length_(weights.channelScales.dim(1).integer()),
        terms_(terms) {
    std::vector<double> signs(ceilingOf(length_, lanes_) * lanes_);
    for (int64_t k = 0; k < length_; ++k) signs[k] = excessSign(k, length_);
    signs_ = Buffer(Tensor::ofReals(kFloat32, {std::ssize(signs)}, signs), "signs");
  }

  /// Copies the row, and chooses its scale.
  void measure(const Scalar& row, RowElement element) {
    const auto [largest, mass] = copy(row, element);
    // The geometric mean of the largest and the mean size is a bound on the root mean square, and it cannot
    // overflow. The bits of positive floats are near enough to their logarithms.
    const Scalar mean = bitcast(kInt32, mass * (1.0 / static_cast<double>(length_))) & INT32_MAX;
    const Scalar size = builder_.let(((largest >> 1) + (mean >> 1)) & kExponentBits);
    const Scalar scale = builder_.let(clamp(size, kOneBits - kFarthestBits, kOneBits + kFarthestBits));
    // If a few large inputs met only negligible weights, their errors would drown what the others add up to.
    constexpr double kLeastRest = 0.25;
    const Scalar isSpread = mass >= bitcast(kFloat32, largest) * (weights_.negligible + kLeastRest);
    const Scalar isZero = largest == 0, isPaired = isZero || (isSpread && scale == size);
    setTerm(builder_, terms_, row, PairedTerm::Scale, select(isZero, 0.0, bitcast(kFloat32, scale)));
    setTerm(builder_, terms_, row, PairedTerm::IsPaired, isPaired);
  }

  void scale(const Scalar& row) {
    const auto term = [&](PairedTerm which) { return terms_(row, static_cast<int>(which)); };
    // This is finite for the scale 0 too.
    const Scalar inverse = bitcast(kFloat32, 2 * kOneBits - bitcast(kInt32, term(PairedTerm::Scale)));
    const Scalar excess = multiply(row, builder_.let(inverse, "inverse"));
    setTerm(builder_, terms_, row, PairedTerm::Excess, select(term(PairedTerm::IsPaired) > 0, excess, 0.0));
  }

 private:
  /// Runs `body` for each vector of a row, with its first channel and the set of sums whose turn it is.
  void forEachVector(FunctionRef<void(const Scalar& first, int set)> body) {
    const int64_t rounds = length_ / lanes_ / kSets;
    builder_.count(rounds, [&](const Scalar& round) {
      for (int set = 0; set < kSets; ++set) body((round * kSets + set) * lanes_, set);
    });
    for (int64_t vector = rounds * kSets; vector * lanes_ < length_; ++vector)
      body(vector * lanes_, static_cast<int>(vector % kSets));
  }

  std::vector<Buffer> newSums(DType dtype) {
    std::vector<Buffer> sums(kSets);
    for (Buffer& sum : sums) sum = builder_.cell(Scalar::ofInteger(dtype.withLanes(lanes_), 0), "total");
    return sums;
  }

  Scalar fold(Opcode combiner, const std::vector<Buffer>& sums) {
    return builder_.let(horizontal(combiner, binary(combiner, sums[0](), sums[1]())));
  }

  /// Gives the bits of the row's largest size, which a NaN's exceed, and the sum of its sizes.
  std::pair<Scalar, Scalar> copy(const Scalar& row, RowElement element) {
    const std::vector<Buffer> largest = newSums(kInt32), mass = newSums(kFloat32);
    const Scalar part = row % weights_.channelScales.dim(0);
    forEachVector([&](const Scalar& first, int set) {
      VectorTile tile(builder_, lanes_);
      const Scalar channel = first + tile.lane();
      tile.addPoint({}, {});
      const Scalar weighted = element(row, channel) * weights_.channelScales(part, channel);
      const Scalar value = builder_.let(tile.evaluate(when(channel < length_, weighted, 0.0)).front());
      builder_.store(rows_, {row, first}, value);
      builder_.set(largest[set], max(largest[set](), bitcast(kInt32.withLanes(lanes_), abs(value))));
      builder_.set(mass[set], mass[set]() + abs(value));
    });
    return {fold(Opcode::Max, largest), fold(Opcode::Add, mass)};
  }

  /// Gives the excess of the row that results.
  Scalar multiply(const Scalar& row, const Scalar& factor) {
    std::vector<int> partners(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) partners[lane] = lane ^ 1;
    const std::vector<Buffer> excess = newSums(kFloat32);
    forEachVector([&](const Scalar& first, int set) {
      const Scalar value = builder_.let(rows_.load({row, first}, lanes_, true) * factor);
      builder_.store(rows_, {row, first}, value);
      const Scalar signs = signs_.load({first}, lanes_, true);
      builder_.set(excess[set], fma(value * signs, loop::shuffle({value}, partners), excess[set]()));
    });
    return fold(Opcode::Add, excess);
  }

  /// Two sets of sums hide their latency, since a vector takes about two cycles.
  static constexpr int kSets = 2;

  ScheduleBuilder& builder_;
  const PairedWeights& weights_;
  const Buffer rows_;
  const int lanes_;
  const int64_t length_;
  const Buffer terms_;
  Buffer signs_;
};

}  // namespace

Buffer rowTermsFor(const Buffer& rows) { return Buffer("terms", kFloat32, {rows.dim(0), kTermsOfRow}); }

void scaleRows(ScheduleBuilder& builder, const PairedWeights& weights, const Buffer& rows,
               const Buffer& terms, const RowRange& range, RowElement element) {
  RowScaler scaler(builder, weights, rows, terms);
  constexpr int64_t kGroup = tuning::kRowsScaledTogether;
  const double work = kGroup * tuning::cyclesToScaleRow(weights.channelScales.dim(1).integer());
  builder.spread({builder.simplifier(ceilDiv(range.count, kGroup))}, work, [&](const Index& at) {
    const Scalar done = at[0] * kGroup, count = builder.decide(min(range.count - done, kGroup), kGroup);
    builder.count(count, [&](const Scalar& row) { scaler.measure(range.first + done + row, element); });
    builder.count(count, [&](const Scalar& row) { scaler.scale(range.first + done + row); });
  });
}

void setTermsOfZeros(ScheduleBuilder& builder, const Buffer& terms, const Scalar& row) {
  setTerm(builder, terms, row, PairedTerm::Excess, 0.0);
  setTerm(builder, terms, row, PairedTerm::Scale, 0.0);
  setTerm(builder, terms, row, PairedTerm::IsPaired, true);
}

}  // namespace baton::schedule
