#include "compiler/schedule/cpu/coded_tiles.h"

#include <algorithm>
#include <numeric>

#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

/// The terms that are added one by one before their sum is put aside.
constexpr int64_t kLongestRun = 4096;
/// The steps of a tile of floats that are written out in full.
constexpr int64_t kCodesInRound = 8;

class CodedTiles {
 public:
  CodedTiles(ScheduleBuilder& builder, const Product& product, const RegisterTile& tile,
             const WeightAxes& axes, const CodedWeights& weights, const CodedRows& rows)
      : builder_(builder),
        simplifier_(builder.simplifier),
        product_(product),
        tile_(tile),
        axes_(axes),
        weights_(weights),
        rows_(rows),
        dot_(Dot::ofBytes(builder.cpu)),
        segments_(ceilingOf(axes.depth.extent.integer(), rows.segment)),
        wordsInSegment_(rows.segment / weights.codesInWord()) {
    prepareLeft();
    if (areBytes()) sumSegments();
  }

  /// A chunk of rows meets every panel before the next chunk does.
  void emit() {
    const Scalar tiles = builder_.decide(ceilDiv(product_.rows, tile_.rows));
    const int64_t tileBytes = tile_.rows * segments_ * rows_.segment * left_.dtype().bytes();
    const int64_t most = std::max(tuning::chunkBytes(builder_.cpu) / tileBytes, tuning::kLeastChunkTiles);
    const Scalar chunks = builder_.decide(ceilDiv(tiles, most));
    const Scalar chunkTiles = builder_.decide(ceilDiv(tiles, max(chunks, 1)), most);
    // A lone row waits for its weights to come from memory, and a higher tile takes longer still.
    const double work =
        static_cast<double>(weights_.wordsInStrip() * tile_.vectors * builder_.cpu.vectorBytes * tile_.rows) /
        tuning::kMemoryBytesPerCycle;
    const Scalar panels = ceilDiv(product_.columns, tile_.panelWidth());
    builder_.spread({product_.batches, chunks, panels}, work, [&](const Index& at) {
      const Scalar first = at[1] * chunkTiles;
      builder_.count(
          builder_.decide(clamp(tiles - first, 0, chunkTiles), most),
          [&](const Scalar& turn) {
            emitRows({at[0], (first + turn) * tile_.rows, at[2] * tile_.vectors, turn});
          },
          "tile");
    });
  }

 private:
  /// A tile's first row and first vector of columns. `turn` counts the tiles that have met its panel before.
  struct Task {
    Scalar batch, row, vector, turn;
  };
  /// A tile's first row and first strip, and a segment of the depth.
  struct Place {
    Scalar batch, row, strip, segment;
  };
  /// Row by row.
  using Totals = std::vector<Buffer>;

  bool areBytes() const { return rows_.value.dtype() == kInt8; }
  /// What a code loses by being read as signed.
  int64_t signShift() const { return weights_.bits() == 8 && dot_->left == kInt8 ? 128 : 0; }

  Scalar placed(const Scalar& value, const Scalar& batch, const Scalar& row, const Scalar& position) const {
    return simplifier_(substitute(value, Index{axes_.batch.var, rows_.row.var, axes_.depth.var},
                                  Index{batch, row, position}));
  }

  /// The rows are read in place if they lie along the depth and end with a segment. Else they are copied.
  void prepareLeft() {
    const Axis& depth = axes_.depth;
    const int64_t padded = segments_ * rows_.segment;
    left_ = simplifier_(rows_.value);
    if (left_.op() == Opcode::Load && left_.operands().back().is(1) && depth.extent.is(padded) &&
        simplifier_.stride(positionOf(left_), depth.var).is(1))
      return;
    const Scalar k = simplifier_.freshVar("k", padded);
    const Scalar value = when(k < depth.extent, substitute(left_, Index{depth.var}, Index{k}),
                              Scalar::ofInteger(left_.dtype(), 0));
    const Buffer copy = builder_.stage({axes_.batch, rows_.row, {k, padded}}, simplifier_(value), "left");
    left_ = simplifier_(copy(axes_.batch.var, rows_.row.var, depth.var));
  }

  /// Dot instructions take the codes as they are stored, so the zero point comes off once for each term. With
  /// one zero point for all, that is the value that the sums start from.
  void sumSegments() {
    const Axis segment{simplifier_.freshVar("segment", segments_), segments_};
    const Scalar total = loop::sum({rows_.segment}, [&](const Index& within) {
      return cast(kInt32,
                  substitute(left_, Index{axes_.depth.var}, Index{segment.var * rows_.segment + within[0]}));
    });
    const std::optional<int64_t> zero = weights_.commonZero();
    if (zero == signShift()) return;
    segmentSums_ = builder_.stage({axes_.batch, rows_.row, segment},
                                  zero ? total * (signShift() - *zero) : cast(kFloat32, -total), "totals");
  }

  Scalar firstOf(const Place& place) const { return place.segment * rows_.segment; }

  Scalar loadLeft(const Place& place, int row, const Scalar& offset, int lanes) const {
    const Scalar start = placed(positionOf(left_), place.batch, place.row + row, firstOf(place));
    return left_.node()->buffer.load({start + offset}, lanes, true);
  }

  Index loadWords(const Place& place, const Scalar& index) {
    Index words;
    for (int v = 0; v < tile_.vectors; ++v)
      words.push_back(
          builder_.let(weights_.word(place.strip + v, place.segment * wordsInSegment_ + index), "word"));
    return words;
  }

  /// The sums of one segment before they are scaled, for a tile of one row and one vector.
  Index sumFloats(const Place& place) {
    const Scalar zero = builder_.let(weights_.zero(place.strip, firstOf(place)), "zero");
    Index sums(std::min<int64_t>(tuning::kAccumulators, rows_.segment));
    for (int64_t index = 0, k = 0; index < wordsInSegment_; ++index) {
      const Scalar word = loadWords(place, index).front();
      for (int code = 0; code < weights_.codesInWord(); ++code, ++k) {
        const Scalar weight = weights_.centred(word, code, zero), left = loadLeft(place, 0, k, 1);
        Scalar& sum = sums[k % sums.size()];
        sum = builder_.let(sum.isNull() ? weight * left : fma(weight, left, sum), "sum");
      }
    }
    for (; sums.size() > 1; sums.pop_back()) sums.front() = sums.front() + sums.back();
    return sums;
  }

  /// Adds a segment's terms for several rows, which share the decoding. They are not scaled.
  void addFloats(const Place& place, const Totals& totals) {
    Index zeros;
    for (int v = 0; v < tile_.vectors; ++v)
      zeros.push_back(builder_.let(weights_.zero(place.strip + v, firstOf(place)), "zero"));
    const int64_t codes = weights_.codesInWord();
    const int64_t together = std::clamp<int64_t>(kCodesInRound / codes, 1, wordsInSegment_);
    builder_.count(wordsInSegment_ / together, [&](const Scalar& round) {
      for (int64_t part = 0; part < together; ++part) {
        const Scalar index = round * together + part;
        const Index words = loadWords(place, index);
        for (int code = 0; code < codes; ++code) {
          Index decoded;
          for (int v = 0; v < tile_.vectors; ++v)
            decoded.push_back(builder_.let(weights_.centredSparingly(words[v], code, zeros[v]), "weight"));
          for (int i = 0; i < std::ssize(totals); ++i) {
            const Scalar left = loadLeft(place, i / tile_.vectors, index * codes + code, 1);
            builder_.set(totals[i], fma(decoded[i % tile_.vectors], left, totals[i]()));
          }
        }
      }
    });
  }

  /// Adds to each lane the products of its four unsigned codes and the four signed bytes of `left`.
  Scalar dot(const Scalar& sum, const Scalar& codes, const Scalar& left) const {
    const DType bytes = kInt8.withLanes(4 * tile_.lanes), halves = kInt16.withLanes(2 * tile_.lanes);
    const Scalar repeated = bitcast(bytes, broadcast(left, tile_.lanes));
    if (dot_) {
      const Scalar stored = signShift() == 0 ? codes : codes ^ 0x80808080;
      return loop::intrinsic(dot_->instruction, sum.dtype(), {sum, bitcast(bytes, stored), repeated});
    }
    // These saturate at 16 bits, which two products of narrow codes never reach.
    const bool isWide = builder_.cpu.vectorBytes == 64;
    const Scalar pairs =
        loop::intrinsic(isWide ? "llvm.x86.avx512.pmaddubs.w.512" : "llvm.x86.avx2.pmadd.ub.sw", halves,
                        {bitcast(bytes, codes), repeated});
    return sum + loop::intrinsic(isWide ? "llvm.x86.avx512.pmaddw.d.512" : "llvm.x86.avx2.pmadd.wd",
                                 sum.dtype(), {pairs, Scalar::ofInteger(halves, 1)});
  }

  /// The sums of one segment before they are scaled, row by row. They are exact.
  Index sumBytes(const Place& place) {
    const auto totalOf = [&](int row) { return segmentSums_(place.batch, place.row + row, place.segment); };
    Index sums;
    for (int row = 0; row < tile_.rows; ++row) {
      const Scalar start =
          segmentSums_ && weights_.commonZero() ? totalOf(row) : Scalar::ofInteger(kInt32, 0);
      sums.insert(sums.end(), tile_.vectors, builder_.let(broadcast(start, tile_.lanes), "start"));
    }
    for (int64_t index = 0, k = 0; index < wordsInSegment_; ++index) {
      const Index words = loadWords(place, index);
      for (int group = 0; group < weights_.codesInWord() / 4; ++group, k += 4) {
        Index codes;
        for (const Scalar& word : words) codes.push_back(builder_.let(weights_.bytes(word, group), "codes"));
        for (int row = 0; row < tile_.rows; ++row) {
          const Scalar left = builder_.let(bitcast(kInt32, loadLeft(place, row, k, 4)), "left");
          for (int v = 0; v < tile_.vectors; ++v) {
            Scalar& sum = sums[row * tile_.vectors + v];
            sum = builder_.let(dot(sum, codes[v], left), "sum");
          }
        }
      }
    }
    for (int i = 0; i < std::ssize(sums); ++i) {
      sums[i] = cast(kFloat32, sums[i]);
      if (weights_.commonZero()) continue;
      const Scalar zero = weights_.zero(place.strip + i % tile_.vectors, firstOf(place));
      sums[i] = fma(signShift() == 0 ? zero : zero - signShift(), totalOf(i / tile_.vectors), sums[i]);
    }
    return sums;
  }

  /// A lone row streams through its weights. Tiles of floats have the time to fetch all of the next panel,
  /// and those of bytes each fetch a share.
  void prefetch(const Place& place, const Scalar& turn) {
    const Scalar word = place.segment * wordsInSegment_;
    if (tile_.rows == 1) {
      const Scalar ahead = word + tuning::kCodedPrefetchBytes / builder_.cpu.vectorBytes;
      weights_.prefetch(builder_, place.strip, ahead, wordsInSegment_);
    } else if (!areBytes()) {
      for (int v = 0; v < tile_.vectors; ++v)
        weights_.prefetch(builder_, place.strip + tile_.vectors + v, word, wordsInSegment_);
    } else {
      const int64_t share = ceilingOf(wordsInSegment_ * tile_.vectors, tuning::kPrefetchingTiles);
      weights_.prefetch(builder_, place.strip + tile_.vectors, (turn * segments_ + place.segment) * share,
                        share);
    }
  }

  bool sharesFloats() const { return !areBytes() && tile_.rows > 1; }

  void addSegment(const Place& place, const Totals& totals) {
    if (sharesFloats()) return addFloats(place, totals);
    const Index sums = areBytes() ? sumBytes(place) : sumFloats(place);
    for (int i = 0; i < std::ssize(sums); ++i) {
      const Scalar scale = weights_.scale(place.strip + i % tile_.vectors, firstOf(place)) *
                           placed(rows_.scale, place.batch, place.row + i / tile_.vectors, firstOf(place));
      builder_.set(totals[i], fma(sums[i], scale, totals[i]()));
    }
  }

  /// The sums of a tile over some segments, row by row.
  Index multiply(const Task& task, int height, const Scalar& first, const Scalar& count) {
    const Scalar strip = weights_.stripOf(task.batch, task.vector);
    Totals totals;
    for (int i = 0; i < height * tile_.vectors; ++i)
      totals.push_back(builder_.cell(Scalar::ofReal(kFloat32.withLanes(tile_.lanes), 0), "total"));
    builder_.count(
        count,
        [&](const Scalar& step) {
          const Place place{task.batch, task.row, strip, builder_.bounded(first + step, segments_)};
          prefetch(place, task.turn);
          addSegment(place, totals);
        },
        "segment");
    Index sums;
    for (const Buffer& total : totals) sums.push_back(total());
    return sums;
  }

  /// Shared floats are summed in registers for a run of segments that have one scale, and then added to
  /// `kept`.
  void multiplyInRuns(const Task& task, int height, const Buffer& kept) {
    const int64_t most = kLongestRun / rows_.segment,
                  inBlock = ceilingOf(weights_.blockSize(), rows_.segment);
    const int64_t length = inBlock < segments_ ? std::gcd(inBlock, most) : std::min(segments_, most);
    for (int i = 0; i < height * tile_.vectors; ++i)
      builder_.store(kept, {i * tile_.lanes}, Scalar::ofReal(kFloat32.withLanes(tile_.lanes), 0));
    builder_.count(ceilingOf(segments_, length), [&](const Scalar& run) {
      const Scalar first = run * length, strip = weights_.stripOf(task.batch, task.vector);
      const Index sums = multiply(task, height, first, min(segments_ - first, length));
      Index scales;
      for (int v = 0; v < tile_.vectors; ++v)
        scales.push_back(builder_.let(weights_.scale(strip + v, first * rows_.segment), "scale"));
      for (int i = 0; i < std::ssize(sums); ++i) {
        const Index at{i * tile_.lanes};
        builder_.store(kept, at, fma(sums[i], scales[i % tile_.vectors], kept.load(at, tile_.lanes, true)));
      }
    });
  }

  /// The last tile moves back to end with the last row, so that every tile's rows are evenly spaced.
  void emitTile(Task task, int height) {
    const Scalar wanted = task.row;
    task.row = builder_.bounded(min(wanted, product_.rows - height), product_.rows);
    if (tile_.rows * tile_.vectors == 1) {
      const Scalar sums = builder_.let(multiply(task, 1, 0, segments_).front(), "sums");
      return product_.finish(task.batch, task.row, task.vector, sums);
    }

    const Buffer kept =
        builder_.allocate({height, tile_.vectors, tile_.lanes}, kFloat32, "sums", loop::Scope::Local);
    if (sharesFloats()) {
      multiplyInRuns(task, height, kept);
    } else {
      const Index sums = multiply(task, height, 0, segments_);
      for (int i = 0; i < std::ssize(sums); ++i) builder_.store(kept, {i * tile_.lanes}, sums[i]);
    }
    const Scalar repeated = builder_.decide(wanted - task.row, height);
    builder_.count(Index{height - repeated, tile_.vectors}, [&](const Index& at) {
      product_.finish(task.batch, wanted + at[0], task.vector + at[1],
                      kept.load({repeated + at[0], at[1], 0}, tile_.lanes, true));
    });
  }

  /// Floats cover what is left of the rows with low tiles.
  void emitRows(const Task& task) {
    if (!sharesFloats() || tile_.rows == kLowTileRows) return emitTile(task, tile_.rows);
    const Scalar left = product_.rows - task.row;
    const auto inLowTiles = [&] {
      builder_.count(ceilDiv(left, kLowTileRows), [&](const Scalar& part) {
        emitTile({task.batch, task.row + part * kLowTileRows, task.vector, task.turn}, kLowTileRows);
      });
    };
    builder_.vary(
        product_.rows >= tile_.rows && left > tile_.rows - kLowTileRows, [&] { emitTile(task, tile_.rows); },
        inLowTiles);
  }

  ScheduleBuilder& builder_;
  loop::Simplifier& simplifier_;
  const Product& product_;
  const RegisterTile tile_;
  const WeightAxes& axes_;
  const CodedWeights& weights_;
  const CodedRows& rows_;
  const std::optional<Dot> dot_;
  const int64_t segments_, wordsInSegment_;
  /// A load, in terms of the batch, the row and the depth.
  Scalar left_;
  /// For each batch, row and segment. Null if the zero point needs nothing taken off.
  Buffer segmentSums_;
};

}  // namespace

bool multipliesBytes(const CpuTarget& cpu, int bits) {
  const bool multipliesPairs = cpu.has(cpu.vectorBytes == 64 ? "avx512bw" : "avx2") && cpu.vectorBytes >= 32;
  return bits <= 8 && (Dot::ofBytes(cpu) || (multipliesPairs && bits < 8));
}

RegisterTile tileForBytes(const ScheduleBuilder& builder) {
  // Each sum takes two registers, an integer one and a float one. The rest hold codes, masks and an input.
  const bool hasMany = builder.cpu.vectorRegisters >= 32;
  return {.rows = hasMany ? 5 : 4, .vectors = hasMany ? 2 : 1, .lanes = builder.lanesFor(kFloat32)};
}

RegisterTile tileForFloats(const ScheduleBuilder& builder) {
  // Each vector of columns also takes registers for its word, its weight and its zero point.
  return {.rows = 10, .vectors = 2, .lanes = builder.lanesFor(kFloat32)};
}

void emitCodedTiles(ScheduleBuilder& builder, const Product& product, const RegisterTile& tile,
                    const WeightAxes& axes, const CodedWeights& weights, const CodedRows& rows) {
  CodedTiles(builder, product, tile, axes, weights, rows).emit();
}

}  // namespace baton::schedule
