#include "compiler/schedule/cpu/winograd.h"

#include <algorithm>
#include <cstring>

#include "compiler/schedule/common/edges.h"
#include "compiler/schedule/cpu/operands.h"
#include "compiler/schedule/cpu/tile.h"
#include "compiler/schedule/cpu/tuning.h"
#include "compiler/schedule/cpu/winograd_filters.h"
#include "compiler/schedule/cpu/winograd_guard.h"

namespace baton::schedule {
namespace {

constexpr std::string_view kName = "Winograd's algorithm";

using Matrix = WinogradMatrices::Matrix;

Scalar combine(const std::vector<double>& weights, const Index& values) {
  // A term of weight 1 starts the sum, which saves a multiplication.
  size_t first = std::find(weights.begin(), weights.end(), 1.0) - weights.begin();
  if (first == weights.size())
    first = std::find_if(weights.begin(), weights.end(), [](double w) { return w != 0; }) - weights.begin();
  Scalar sum = values[first] * weights[first];
  for (size_t i = 0; i < weights.size(); ++i) {
    if (i == first || weights[i] == 0) continue;
    sum = weights[i] == 1    ? sum + values[i]
          : weights[i] == -1 ? sum - values[i]
                             : fma(values[i], weights[i], sum);
  }
  return sum;
}

/// `down * grid * across^T`, one row at a time. `column` gives a column of the grid.
void transform(ScheduleBuilder& builder, const Matrix& down, const Matrix& across,
               FunctionRef<Index(int)> column, FunctionRef<void(int, const Index&)> takeRow) {
  std::vector<Index> rows(down.size());
  for (size_t j = 0; j < across[0].size(); ++j) {
    Index values = column(static_cast<int>(j));
    for (Scalar& value : values) value = builder.let(value);
    for (size_t i = 0; i < down.size(); ++i) rows[i].push_back(builder.let(combine(down[i], values)));
  }
  for (size_t i = 0; i < down.size(); ++i) {
    Index row;
    for (const std::vector<double>& weights : across) row.push_back(builder.let(combine(weights, rows[i])));
    takeRow(static_cast<int>(i), row);
  }
}

/// Turns the nine taps, each a run of `size` weights, into one such run for each point.
Tensor transformFilter(const Tensor& taps, const Matrix& down, const Matrix& across) {
  constexpr int64_t kRun = 16;
  const int64_t size = taps.size() / 9;
  Tensor result = Tensor::uninitialized(kFloat32, {std::ssize(down) * std::ssize(across), size});
  using Run = float __attribute__((vector_size(kRun * sizeof(float))));
  for (int64_t first = 0; first < size; first += kRun) {
    const size_t bytes = std::min(kRun, size - first) * sizeof(float);
    Run g[9] = {};
    for (int tap = 0; tap < 9; ++tap) std::memcpy(&g[tap], taps.data<float>() + tap * size + first, bytes);
    float* out = result.mutableData<float>() + first;
    for (const std::vector<double>& a : down) {
      Run row[3];
      for (int j = 0; j < 3; ++j)
        row[j] = g[j] * static_cast<float>(a[0]) + g[3 + j] * static_cast<float>(a[1]) +
                 g[6 + j] * static_cast<float>(a[2]);
      for (const std::vector<double>& b : across) {
        const Run point = row[0] * static_cast<float>(b[0]) + row[1] * static_cast<float>(b[1]) +
                          row[2] * static_cast<float>(b[2]);
        std::memcpy(out, &point, bytes);
        out += size;
      }
    }
  }
  return result;
}

std::optional<Convolution3x3> asConvolution3x3(const Contraction& contraction,
                                               const std::vector<SlidingWindow>& windows) {
  if (windows.size() != 2 || !windows[0].tap.extent.is(3) || !windows[1].tap.extent.is(3) ||
      !contraction.batch.empty() || contraction.columns.size() != 1 || contraction.depth.size() != 3)
    return std::nullopt;
  Convolution3x3 convolution{.y = windows[0],
                             .x = windows[1],
                             .filter = contraction.columns[0],
                             .input = contraction.left,
                             .weight = contraction.right};
  for (const Axis& axis : contraction.rows) {
    if (!same(axis.var, convolution.y.row.var) && !same(axis.var, convolution.x.row.var))
      convolution.images.push_back(axis);
  }
  for (const Axis& axis : contraction.depth) {
    if (!same(axis.var, convolution.y.tap.var) && !same(axis.var, convolution.x.tap.var))
      convolution.channel = axis;
  }
  return convolution;
}

/// Null if the algorithm can compute the convolution.
const char* objectionTo(const Convolution3x3& convolution, const Nest& nest, loop::Simplifier& simplifier) {
  const auto& [images, y, x, channel, filter, input, weight, directTerms] = convolution;
  if (!y.stride.is(1) || !x.stride.is(1)) return "the stride is not 1";
  if (!y.dilation.is(1) || !x.dilation.is(1)) return "the convolution is dilated";
  if (!channel.extent.isConstant() || !filter.extent.isConstant() ||
      !isConstantOver(weight, {y.tap.var, x.tap.var, channel.var, filter.var}))
    return "the weights are not constants";
  if (channel.extent.integer() < tuning::kLeastWinogradChannels) return "there are too few input channels";
  if (!isContiguousAlong(input, channel.var, simplifier) ||
      !simplifier.stride(nest.position, filter.var).is(1))
    return "the channels are not last";
  return nullptr;
}

/// The cycles for `points` products, which stream their weights from main memory meanwhile.
double productCycles(const ScheduleBuilder& builder, const Convolution3x3& convolution, const Scalar& rows,
                     int points) {
  const Scalar& filters = convolution.filter.extent;
  return streamingCycles(chooseRegisterTile(builder, Dot::plain(kFloat32), rows, filters),
                         points * convolution.channel.extent.real(), filters.real());
}

double directCycles(const ScheduleBuilder& builder, const Convolution3x3& convolution, const Scalar& pixels) {
  constexpr int kTaps = 9;
  return tuning::kWinogradMargin * productCycles(builder, convolution, pixels, kTaps) /
         convolution.directTerms;
}

double winogradCycles(const ScheduleBuilder& builder, const WinogradTiling& tiling, int64_t tiles) {
  const Convolution3x3& convolution = tiling.convolution;
  const double vectorsOfPoint =
      (convolution.channel.extent + convolution.filter.extent).real() / builder.lanesFor(kFloat32);
  return productCycles(builder, convolution, tiles, tiling.points()) +
         tuning::kCyclesToTransform * static_cast<double>(tiles * tiling.points()) * vectorsOfPoint;
}

/// The tile that the cost model expects to be fastest for one image, which is large if its size is open;
/// nothing if the direct algorithm is.
std::optional<WinogradTiling> chooseTiling(ScheduleBuilder& builder, const Convolution3x3& convolution) {
  constexpr int kSmallestTile = 2, kLargestTile = 4;
  constexpr int64_t kLargeSide = 96;
  const auto tilesOf = [&](int height, int width) {
    int64_t tiles = ceilingOf(convolution.y.row.extent.known().value_or(kLargeSide), height) *
                    ceilingOf(convolution.x.row.extent.known().value_or(kLargeSide), width);
    for (const Axis& axis : convolution.images) tiles *= axis.extent.known().value_or(1);
    return tiles;
  };
  double best = directCycles(builder, convolution, tilesOf(1, 1));
  std::optional<WinogradTiling> chosen;
  for (int height = kSmallestTile; height <= kLargestTile; ++height) {
    for (int width = height; width <= kLargestTile; ++width) {
      const WinogradTiling tiling{convolution, WinogradMatrices(height), WinogradMatrices(width)};
      const double cycles = winogradCycles(builder, tiling, tilesOf(height, width));
      if (cycles >= best) continue;
      best = cycles;
      chosen = tiling;
    }
  }
  return chosen;
}

/// The fewest tiles of an open image for which the tiling beats the direct algorithm, whose weights are
/// smaller.
int64_t breakEvenTiles(const ScheduleBuilder& builder, const WinogradTiling& tiling) {
  constexpr int64_t kMostTried = 64;
  const Convolution3x3& convolution = tiling.convolution;
  if (convolution.y.row.extent.isConstant() && convolution.x.row.extent.isConstant()) return 0;
  int64_t tiles = 1;
  // The tiles at the edges of a small image are partly empty.
  const auto pixels = [&] { return tiles * tiling.outputs() * 3 / 4; };
  while (tiles < kMostTried &&
         winogradCycles(builder, tiling, tiles) >= directCycles(builder, convolution, pixels()))
    ++tiles;
  return tiles < tuning::kLeastDirectTiles ? 0 : tiles;
}

/// Emits the three steps: transforming the inputs, one matrix product for each point, and transforming back.
class WinogradSchedule {
 public:
  WinogradSchedule(ScheduleBuilder& builder, const Nest& nest, const Scalar& reduction,
                   const WinogradTiling& tiling)
      : builder_(builder),
        simplifier_(builder.simplifier),
        nest_(nest),
        reduction_(reduction),
        tiling_(tiling),
        channel_(tiling.convolution.channel),
        filter_(tiling.convolution.filter),
        lanes_(builder.lanesFor(kFloat32)),
        tileCounts_(
            simplifier_(tiling.convolution.tileCounts(tiling.down.outputs(), tiling.across.outputs()))),
        tiles_(simplifier_(product(tileCounts_))),
        registerTile_(chooseRegisterTile(
            builder, Dot::plain(kFloat32),
            takesAllAtOnce() || !tiles_.isConstant() ? tiles_ : Scalar(kManyTiles), filter_.extent)) {}

  /// Transforms the weights, unless they must be applied directly. Emits nothing.
  bool prepareWeights() {
    const Convolution3x3& convolution = tiling_.convolution;
    const int width = registerTile_.panelWidth();
    const Tensor taps = *packRight(builder_, convolution.weight, {convolution.y.tap, convolution.x.tap},
                                   filter_, {channel_}, width, 1)
                             .contents();
    if (!builder_.options.fastMath) {
      const int64_t panels = ceilingOf(filter_.extent.integer(), width);
      const FilterVerdict verdict =
          judgeFilters(taps.reshaped({3, 3, panels, channel_.extent.integer(), width}));
      if (!verdict.objection.empty()) return builder_.remarks.declined(kName, verdict.objection);
      channelWeights_ = verdict.channelWeights;
    }
    weights_ = Buffer(transformFilter(taps, tiling_.down.filter, tiling_.across.filter), "packed");
    return true;
  }

  const Scalar& tiles() const { return tiles_; }

  void emit() {
    if (channelWeights_) guard_.emplace(builder_, tiling_, *channelWeights_, registerTile_);
    if (takesAllAtOnce()) return emitAtOnce(tiles_);
    const bool mayTakeAll = !builder_.isSerial() && mostTilesAtOnce() >= fewestRows(tiles_) &&
                            mostTilesAtOnce() > tuning::kPlannedThreads * 2 * leastChunkSize();
    builder_.vary(
        mayTakeAll && tiles_ <= mostTilesAtOnce(),
        [&] { emitAtOnce(builder_.decide(tiles_, mostTilesAtOnce())); }, [&] { emitChunks(); });
  }

 private:
  /// Chunks hold whole register tiles of any height.
  static constexpr int64_t kManyTiles = 840;

  bool takesAllAtOnce() const { return tiles_.known().value_or(INT64_MAX) <= mostTilesAtOnce(); }

  int64_t weightBytes() const {
    return tiling_.points() * kFloat32.bytes() * (channel_.extent * filter_.extent).integer();
  }

  /// One thread takes a chunk of tiles through all three steps, so that what lies between them stays in its
  /// cache. Up to this many tiles, the weights are the larger part, and all threads share each step of one
  /// chunk instead.
  int64_t mostTilesAtOnce() const {
    const int64_t tileBytes =
        tiling_.points() * kFloat32.bytes() * (channel_.extent + filter_.extent).integer();
    return std::max(weightBytes(), builder_.cpu.l2Bytes / 2) / tileBytes;
  }

  /// A chunk has between this many tiles and twice as many.
  int64_t leastChunkSize() const {
    return weightBytes() < tuning::residentBytes(builder_.cpu) ? tuning::kTilesForCachedWeights
                                                               : tuning::kTilesForStreamedWeights;
  }

  void remark(std::string_view size) {
    builder_.remarks.chose(strFormat("{} with tiles of {}x{}, {}, {}", kName, tiling_.down.outputs(),
                                     tiling_.across.outputs(), size, registerTile_.str()));
  }

  void emitAtOnce(const Scalar& tiles) {
    remark("all at once");
    emitChunk(0, tiles);
  }

  /// Each thread gets as many chunks as the others, and their numbers of register tiles differ by 1 at most.
  void emitChunks() {
    remark("in chunks sized at run time");
    const int64_t height = registerTile_.rows, most = 2 * leastChunkSize() / height;
    const Scalar groups = builder_.decide(ceilDiv(tiles_, height)), threads = builder_.threads();
    const Scalar chunks =
        builder_.decide(min(builder_.decide(ceilDiv(ceilDiv(groups, most), threads)) * threads, groups));
    const double cycles = tiling_.points() * (channel_.extent * filter_.extent).real() * leastChunkSize() /
                          (lanes_ * tuning::kMultiplyAddsPerCycle);
    builder_.spread({chunks}, cycles, [&](const Index& at) {
      const auto startOf = [&](const Scalar& chunk) {
        return builder_.decide(chunk * groups / max(chunks, 1));
      };
      const Scalar first = startOf(at[0]);
      emitChunk(first * height, builder_.decide(startOf(at[0] + 1) - first, most) * height);
    });
  }

  /// An odd number of vectors keeps the points of a tile from colliding in the cache.
  Buffer allocatePoints(const Scalar& slots, const Scalar& vectors, Symbol name) {
    return builder_.allocate({simplifier_.bounds(slots).high, tiling_.points(), (vectors | 1) * lanes_},
                             kFloat32, name);
  }

  void emitChunk(const Scalar& firstTile, const Scalar& slots) {
    const Scalar panels = ceilDiv(filter_.extent, registerTile_.panelWidth());
    const auto tileAt = [&](const Scalar& slot) {
      Index place = unflatten(min(simplifier_(firstTile + slot), tiles_ - 1), tileCounts_);
      for (size_t i = 0; i < place.size(); ++i) place[i] = builder_.bounded(place[i], tileCounts_[i]);
      return WinogradTile{place, slot};
    };
    const WinogradChunk chunk{
        .count = builder_.decide(min(tiles_ - firstTile, slots), simplifier_.bounds(slots).high),
        .tileAt = tileAt,
        .inputs = allocatePoints(slots, ceilDiv(channel_.extent, lanes_), "inputs"),
        .outputs = allocatePoints(slots, panels * registerTile_.vectors, "outputs")};
    // The last chunk is filled with copies of the last tile, so that its products keep their shape.
    forEachTile(chunk, slots, channel_,
                [&](const WinogradTile& tile, EachVector each) { transformInputs(chunk, tile, each); });
    multiply(chunk, slots);
    const Buffer isDirect = guard_ ? guard_->recomputeDoubtfulTiles(chunk) : Buffer();
    forEachTile(chunk, chunk.count, filter_, [&](const WinogradTile& tile, EachVector each) {
      finishTile(chunk, tile, isDirect ? isDirect(tile.slot) : Scalar(false), each);
    });
  }

  /// Runs its argument for the first channel of each vector that is due.
  using EachVector = FunctionRef<void(loop::Builder::LoopBody)>;

  /// Threads share out the vectors too, while one thread settles what concerns a tile once for all of them.
  void forEachTile(const WinogradChunk& chunk, const Scalar& slots, const Axis& axis,
                   FunctionRef<void(const WinogradTile&, EachVector)> body) {
    constexpr double kCyclesOfVector = 200;
    const Scalar vectors = ceilDiv(axis.extent, lanes_);
    if (!builder_.isSerial()) {
      return builder_.spread({slots, vectors}, kCyclesOfVector, [&](const Index& at) {
        body(chunk.tileAt(at[0]), [&](loop::Builder::LoopBody forVector) { forVector(at[1] * lanes_); });
      });
    }
    builder_.count(slots, [&](const Scalar& slot) {
      body(chunk.tileAt(slot), [&](loop::Builder::LoopBody forVector) {
        builder_.count(vectors, [&](const Scalar& vector) { forVector(vector * lanes_); });
      });
    });
  }

  void multiply(const WinogradChunk& chunk, const Scalar& rows) {
    Product product{.batches = tiling_.points(),
                    .rows = rows,
                    .columns = filter_.extent,
                    .depth = {{channel_.extent, 1}},
                    .dot = Dot::plain(kFloat32),
                    .tile = registerTile_,
                    .left = chunk.inputs,
                    .right = weights_};
    product.rowStart = [&](const Scalar& point, const Scalar& slot) {
      return chunk.inputs.position({slot, point, 0});
    };
    product.finish = [&](const Scalar& point, const Scalar& slot, const Scalar& vector, const Scalar& sums) {
      builder_.store(chunk.outputs, {chunk.outputs.position({slot, point, vector * lanes_})}, sums);
    };
    emitProduct(builder_, product);
  }

  /// A tile that lies clear of the padding needs no masks, which take longer than a few vectors' arithmetic.
  void transformInputs(const WinogradChunk& chunk, const WinogradTile& tile, EachVector each) {
    const Convolution3x3& convolution = tiling_.convolution;
    const Axes axes{
        {Scalar::var("y"), convolution.y.length()}, {Scalar::var("x"), convolution.x.length()}, channel_};
    const Scalar &y = axes[0].var, &x = axes[1].var, input = convolution.inputAt(y, x);
    const auto transformAll = [&](const Scalar& value) {
      each([&](const Scalar& first) { transformInput(chunk, tile, first, y, x, value); });
    };
    Axes allAxes = convolution.images;
    allAxes.insert(allAxes.end(), axes.begin(), axes.end());
    const Interior rows =
        interiorOf(input, allAxes, axes[0], tiling_.rowOf(tile, 0), tiling_.down.points(), simplifier_);
    const Interior both = interiorOf(rows.value, allAxes, axes[1], tiling_.columnOf(tile, 0),
                                     tiling_.across.points(), simplifier_);
    builder_.vary(
        builder_.isSerial() && rows.condition && both.condition, [&] { transformAll(both.value); },
        [&] { transformAll(input); });
  }

  /// For one vector of channels, from `first` on. `value` is the input at the pixel (`y`, `x`).
  void transformInput(const WinogradChunk& chunk, const WinogradTile& tile, const Scalar& first,
                      const Scalar& y, const Scalar& x, const Scalar& value) {
    const auto readColumn = [&](int j) {
      VectorTile column(builder_, lanes_);
      const Scalar channel = first + column.lane();
      for (int i = 0; i < tiling_.down.points(); ++i) {
        column.addPoint(tiling_.convolution.axesWith(y, x, channel_.var),
                        tiling_.pointOf(tile, i, j, channel), channel < channel_.extent);
      }
      return column.evaluate(value);
    };
    const int width = tiling_.across.points();
    transform(builder_, tiling_.down.input, tiling_.across.input, readColumn,
              [&](int i, const Index& values) {
                for (int j = 0; j < width; ++j)
                  builder_.store(chunk.inputs, {chunk.inputs.position({tile.slot, i * width + j, first})},
                                 values[j]);
              });
  }

  /// Transforms a tile's points back, unless its results were computed directly, and runs the epilogue. Only
  /// whole tiles do both in registers.
  void finishTile(const WinogradChunk& chunk, const WinogradTile& tile, const Scalar& isDirect,
                  EachVector each) {
    const int height = tiling_.down.outputs(), width = tiling_.across.outputs();
    const auto placeOf = [&](const Scalar& point, const Scalar& first) {
      return Index{chunk.outputs.position({tile.slot, point, first})};
    };
    const auto transformBack = [&](const Scalar& first, FunctionRef<void(int, const Index&)> takeRow) {
      const auto readColumn = [&](int j) {
        Index values;
        for (int i = 0; i < tiling_.down.points(); ++i)
          values.push_back(chunk.outputs.load(placeOf(i * tiling_.across.points() + j, first), lanes_, true));
        return values;
      };
      transform(builder_, tiling_.down.output, tiling_.across.output, readColumn, takeRow);
    };
    const auto inRegisters = [&](const Scalar& first) {
      transformBack(first, [&](int i, const Index& sums) { runEpilogue(tile, i, 0, first, sums); });
    };
    const auto throughMemory = [&](const Scalar& first) {
      builder_.ifThen(!isDirect, [&] {
        transformBack(first, [&](int i, const Index& sums) {
          for (int j = 0; j < width; ++j)
            builder_.store(chunk.outputs, placeOf(i * width + j, first), sums[j]);
        });
      });
      const Convolution3x3& convolution = tiling_.convolution;
      builder_.count({min(convolution.y.row.extent - tiling_.rowOf(tile, 0), height),
                      min(convolution.x.row.extent - tiling_.columnOf(tile, 0), width)},
                     [&](const Index& at) {
                       runEpilogue(tile, at[0], at[1], first,
                                   {chunk.outputs.load(placeOf(at[0] * width + at[1], first), lanes_, true)});
                     });
    };
    builder_.vary(
        !isDirect && tiling_.isOutput(tile, height - 1, width - 1), [&] { each(inRegisters); },
        [&] { each(throughMemory); });
  }

  /// For neighbouring outputs from row `i` and column `j` of the tile on, and a vector of filters from
  /// `first` on.
  void runEpilogue(const WinogradTile& tile, const Scalar& i, const Scalar& j, const Scalar& first,
                   const Index& sums) {
    const Convolution3x3& convolution = tiling_.convolution;
    const Index axes = convolution.axesWith(convolution.y.row.var, convolution.x.row.var, filter_.var);
    VectorTile row(builder_, lanes_);
    const Scalar filter = first + row.lane();
    for (int64_t next = 0; next < std::ssize(sums); ++next)
      row.addPoint(axes, tiling_.pointOf(tile, i, j + next, filter), filter < filter_.extent);
    row.provide(reduction_, sums);
    row.store(nest_.target, nest_.position, nest_.value, nest_.predicate);
  }

  ScheduleBuilder& builder_;
  loop::Simplifier& simplifier_;
  const Nest& nest_;
  const Scalar reduction_;
  const WinogradTiling& tiling_;
  const Axis channel_, filter_;
  const int lanes_;
  const Index tileCounts_;
  const Scalar tiles_;
  const RegisterTile registerTile_;
  Buffer weights_;
  /// Both are empty under `--fast-math`.
  std::optional<Tensor> channelWeights_;
  std::optional<WinogradGuard> guard_;
};

}  // namespace

bool scheduleWinograd(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction,
                      loop::Builder::Body direct) {
  if (!builder.techniques.winograd || contraction.reduction.dtype() != kFloat32) return false;
  std::optional<Convolution3x3> convolution = asConvolution3x3(
      contraction, findWindows(contraction.left, contraction.rows, contraction.depth, builder.simplifier));
  if (!convolution) return false;
  convolution->directTerms = Dot::choose(contraction, builder.options).group;
  if (const char* objection = objectionTo(*convolution, nest, builder.simplifier))
    return builder.remarks.declined(kName, objection);
  const std::optional<WinogradTiling> tiling = chooseTiling(builder, *convolution);
  if (!tiling) return builder.remarks.declined(kName, "the direct algorithm is expected to be as fast");
  WinogradSchedule schedule(builder, nest, contraction.reduction, *tiling);
  if (!schedule.prepareWeights()) return false;
  const int64_t leastTiles = breakEvenTiles(builder, *tiling);
  builder.vary(leastTiles == 0 || schedule.tiles() >= leastTiles, [&] { schedule.emit(); }, direct);
  return true;
}

}  // namespace baton::schedule
