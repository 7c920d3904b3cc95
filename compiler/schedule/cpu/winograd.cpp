#include "compiler/schedule/cpu/winograd.h"

#include <algorithm>
#include <cstring>

#include "compiler/schedule/cpu/operands.h"
#include "compiler/schedule/cpu/tile.h"
#include "compiler/schedule/cpu/winograd_filters.h"
#include "compiler/schedule/cpu/winograd_matrices.h"

namespace baton::schedule {
namespace {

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

struct Plan {
  int height = 0, width = 0;
  double cycles = 0;
};

/// What it takes to find the tiles that the algorithm would spoil, and to compute them directly.
struct Guard {
  /// For each pixel of the padded input, the bits of its largest weighted channel.
  Buffer sizes;
  RegisterTile tile;
  Buffer weights;
};

/// Where one tile's values lie between the steps.
struct Slot {
  Buffer inputs, outputs;
  Scalar row;
};

class Winograd {
 public:
  Winograd(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction,
           const std::vector<SlidingWindow>& windows)
      : builder_(builder),
        simplifier_(builder.simplifier),
        nest_(nest),
        contraction_(contraction),
        y_(windows[0]),
        x_(windows[1]),
        column_(contraction.columns[0]),
        lanes_(builder.lanesFor(kFloat32)) {
    for (const Axis& axis : contraction.rows) {
      if (!same(axis.var, y_.row.var) && !same(axis.var, x_.row.var)) images_.push_back(axis);
    }
    for (const Axis& axis : contraction.depth) {
      if (!same(axis.var, y_.tap.var) && !same(axis.var, x_.tap.var)) channel_ = axis;
    }
  }

  bool run() {
    constexpr int64_t kFewChannels = 16;
    if (!channel_.extent.isConstant() || !column_.extent.isConstant() ||
        channel_.extent.integer() < kFewChannels ||
        !isContiguousAlong(contraction_.left, channel_.var, simplifier_) ||
        !simplifier_.stride(nest_.position, column_.var).is(1)) {
      return false;
    }
    Plan best{.cycles = 0.9 * cyclesOf(simplifier_(product(extentsOf(contraction_.rows))), 9)};
    for (int height = 2; height <= 4; ++height) {
      for (int width = height; width <= 4; ++width) {
        constexpr double kCyclesToTransform = 3.5;
        const int points = (height + 2) * (width + 2);
        const Scalar tiles = simplifier_(product(tileCounts(height, width)));
        const double vectors =
            static_cast<double>(typicalRows(tiles) * points * (channel_.extent + column_.extent).integer()) /
            lanes_;
        const double cycles = cyclesOf(tiles, points) + kCyclesToTransform * vectors;
        if (cycles < best.cycles) best = {height, width, cycles};
      }
    }
    if (best.height == 0) return false;
    return emit(WinogradMatrices(best.height), WinogradMatrices(best.width));
  }

 private:
  /// The cycles for `points` products, which stream their weights from main memory meanwhile.
  double cyclesOf(const Scalar& rows, int points) const {
    constexpr double kBytesPerCycle = 6;
    const double steps = static_cast<double>(points * channel_.extent.integer());
    const double compute =
        steps * chooseRegisterTile(builder_, Dot::plain(kFloat32), rows, column_.extent).cycles;
    const double memory =
        steps * static_cast<double>(column_.extent.integer() * kFloat32.bytes()) / kBytesPerCycle;
    return std::max(compute, memory) + 0.2 * std::min(compute, memory);
  }

  Index tileCounts(int height, int width) const {
    Index counts = extentsOf(images_);
    counts.insert(counts.end(), {ceilDiv(y_.row.extent, height), ceilDiv(x_.row.extent, width)});
    return simplifier_(counts);
  }

  /// How many tiles one thread takes through all three steps, so that what lies between them stays in its
  /// cache. Where the weights would not stay there too, all threads share each step of all the tiles instead.
  int64_t chunkSize(const Scalar& tiles, int points) const {
    const int64_t l2 = builder_.cpu.l2Bytes,
                  weightBytes = points * (channel_.extent * column_.extent).integer() * 4;
    const int64_t tileBytes = points * (channel_.extent + column_.extent).integer() * 4,
                  count = typicalRows(tiles);
    if (count * tileBytes <= std::max(weightBytes, l2 / 2)) return 0;
    const int64_t least = weightBytes < l2 * 3 / 4 ? 10 : 24;
    int64_t best = least;
    const auto waste = [&](int64_t size) { return ceilingOf(count, 2 * size) * 2 * size; };
    for (int64_t size = least; size <= 2 * least; ++size) best = waste(size) <= waste(best) ? size : best;
    return best;
  }

  bool emit(const WinogradMatrices& down, const WinogradMatrices& across) {
    const int points = down.points() * across.points();
    const Index counts = tileCounts(down.outputs(), across.outputs());
    const Scalar tiles = simplifier_(product(counts));
    const int64_t chunk = chunkSize(tiles, points);
    Product product{.batches = points,
                    .rows = chunk ? chunk : tiles,
                    .columns = column_.extent,
                    .depth = {{channel_.extent, 1}},
                    .dot = Dot::plain(kFloat32)};
    product.tile = chooseRegisterTile(builder_, product.dot, product.rows, product.columns);
    const int panelWidth = product.tile.panelWidth();
    const Buffer taps =
        packRight(builder_, contraction_.right, {y_.tap, x_.tap}, column_, {channel_}, panelWidth, 1);
    std::optional<Guard> guard;
    if (!builder_.options.fastMath) {
      const Shape shape{3, 3, ceilingOf(column_.extent.integer(), panelWidth), channel_.extent.integer(),
                        panelWidth};
      const FilterVerdict verdict = judgeFilters(taps.contents()->reshaped(shape));
      if (!verdict.objection.empty()) return false;
      guard = prepareGuard(down, across, product.tile, verdict.channelWeights);
    }
    product.right = Buffer(transformFilter(*taps.contents(), down.filter, across.filter), "packed");

    const auto emitChunk = [&](const Scalar& firstTile) {
      // One spare vector keeps the points of a tile from colliding in the cache.
      const Buffer inputs = builder_.allocate(
          {product.rows, points, (ceilDiv(channel_.extent, lanes_) | 1) * lanes_}, kFloat32, "inputs");
      const Buffer outputs = builder_.allocate(
          {product.rows, points, ((ceilDiv(column_.extent, panelWidth) * product.tile.vectors) | 1) * lanes_},
          kFloat32, "outputs");
      const auto placeOf = [&](const Scalar& tile) {
        Index place = unflatten(min(tile, tiles - 1), counts);
        for (size_t i = 0; i < place.size(); ++i) place[i] = builder_.bounded(place[i], counts[i]);
        return place;
      };
      const auto forEachVector = [&](const Axis& axis,
                                     FunctionRef<void(const Scalar&, const Index&, const Scalar&)> body) {
        constexpr double kCycles = 200;
        builder_.spread({product.rows, ceilDiv(axis.extent, lanes_)}, kCycles, [&](const Index& at) {
          // The spare tiles of the last chunk repeat the last tile's input, and their output is dropped.
          const Scalar tile = simplifier_(firstTile + at[0]);
          const bool isInput = &axis == &channel_;
          builder_.ifThen(isInput || simplifier_(tile < tiles),
                          [&] { body(at[0], placeOf(tile), at[1] * lanes_); });
        });
      };
      forEachVector(channel_, [&](const Scalar& row, const Index& place, const Scalar& first) {
        transformInput(down, across, inputs, row, place, first);
      });
      product.left = inputs;
      product.rowStart = [&](const Scalar& point, const Scalar& row) {
        return inputs.position({row, point, 0});
      };
      product.finish = [&](const Scalar& point, const Scalar& row, const Scalar& vector, const Scalar& sums) {
        builder_.store(outputs, {outputs.position({row, point, vector * lanes_})}, sums);
      };
      emitProduct(builder_, product);
      const Buffer isDirect = guard ? builder_.allocate({product.rows}, kBool, "direct") : Buffer();
      if (guard) {
        const Scalar count = builder_.let(simplifier_(min(tiles - firstTile, product.rows)), "tiles");
        const Buffer doubtful = builder_.allocate({product.rows}, kInt64, "doubtful");
        const Buffer found = builder_.cell(0, "found");
        builder_.count(count, [&](const Scalar& row) {
          const Scalar verdict = builder_.let(isDoubtful(down, across, *guard, placeOf(firstTile + row)));
          builder_.store(isDirect, {row}, verdict);
          builder_.store(doubtful, {found()}, row);
          builder_.set(found, found() + cast(kInt64, verdict));
        });
        builder_.ifThen(found() > 0, [&] {
          constexpr double kCyclesOfDirectTile = 10000;
          builder_.spread(
              {builder_.bounded(found(), product.rows + 1)}, kCyclesOfDirectTile, [&](const Index& at) {
                const Scalar row = builder_.bounded(doubtful(at[0]), product.rows);
                computeDirectly(down, across, *guard, {inputs, outputs, row}, placeOf(firstTile + row));
              });
        });
      }
      forEachVector(column_, [&](const Scalar& row, const Index& place, const Scalar& first) {
        transformOutput(down, across, outputs, row, place, first, guard ? isDirect(row) : Scalar(false));
      });
    };
    if (chunk == 0) {
      emitChunk(0);
      return true;
    }
    builder_.spread({simplifier_(ceilDiv(tiles, chunk))},
                    product.tile.cycles * points * channel_.extent.real(),
                    [&](const Index& at) { emitChunk(at[0] * chunk); });
    return true;
  }

  /// The padded input at a pixel and `channel_`, and 0 beyond it.
  Scalar inputAt(const Scalar& y, const Scalar& x) const {
    return when(y < y_.length() && x < x_.length(), x_.at(y_.at(contraction_.left, y), x), 0.0);
  }

  Guard prepareGuard(const WinogradMatrices& down, const WinogradMatrices& across, RegisterTile tile,
                     const Tensor& channelWeights) {
    Axes pixels = images_;
    for (const SlidingWindow* window : {&y_, &x_}) {
      const Scalar length = simplifier_(window->length());
      pixels.push_back({simplifier_.freshVar("pixel", length), length});
    }
    const Scalar input = x_.at(y_.at(contraction_.left, pixels.end()[-2].var), pixels.back().var);
    // The bits of floats without their sign are in the order of their sizes, with NaN above all.
    const Scalar size = bitcast(kInt32, input * Buffer(channelWeights)(channel_.var)) & INT32_MAX;
    const Scalar largest = reduce(Opcode::Max, {channel_.extent},
                                  [&](const Index& at) { return substitute(size, Index{channel_.var}, at); });
    // The direct product fills the same buffer as Winograd's, so its panels have the same width.
    const int outputs = down.outputs() * across.outputs();
    tile.rows = static_cast<int>(std::min<int64_t>(builder_.cpu.vectorRegisters / tile.vectors - 2, outputs));
    while (outputs % tile.rows != 0 || tile.rows > 8) --tile.rows;
    return {builder_.stage(pixels, largest, "sizes"), tile,
            packRight(builder_, contraction_.right, {}, column_, {y_.tap, x_.tap, channel_},
                      tile.panelWidth(), 1)};
  }

  /// Whether some window of the tile is so much smaller than another that it would get the other's errors.
  Scalar isDoubtful(const WinogradMatrices& down, const WinogradMatrices& across, const Guard& guard,
                    const Index& place) {
    constexpr double kMostRatio = 16, kLargestInput = 0x1p72;
    constexpr int kLanes = 4;
    const Scalar y = Scalar::var("y"), x = Scalar::var("x"), column = Scalar::var("column");
    const Scalar window = reduce(Opcode::Max, {3, 3}, [&](const Index& tap) {
      Index pixel = varsOf(images_);
      pixel.insert(pixel.end(), {y + tap[0], x + tap[1]});
      return guard.sizes.at(pixel);
    });
    Tile tile(builder_, kLanes);
    for (int i = 0; i < down.outputs(); ++i) {
      Index at = pointIn(place, down, across, i, 0, tile.lane());
      Scalar &row = at.end()[-3], &pixel = at.end()[-2];
      pixel = pixel + tile.lane();
      tile.addPoint(axesWith(y, x, column), at,
                    row < y_.row.extent && pixel < x_.row.extent && tile.lane() < across.outputs());
    }
    const Scalar isOutput = y < y_.row.extent && x < x_.row.extent && column < across.outputs();
    const auto extreme = [&](Opcode combiner) {
      const Scalar identity = identityOf(combiner, kInt32);
      Scalar lanes = identity;
      for (const Scalar& row : tile.evaluate(select(isOutput, window, identity)))
        lanes = binary(combiner, lanes, row);
      return bitcast(kFloat32, horizontal(combiner, lanes));
    };
    const Scalar smallest = extreme(Opcode::Min), largest = extreme(Opcode::Max);
    return !(largest <= smallest * kMostRatio && largest < kLargestInput);
  }

  /// Replaces a tile's transformed inputs by plain ones, and its transformed outputs by its results.
  void computeDirectly(const WinogradMatrices& down, const WinogradMatrices& across, const Guard& guard,
                       const Slot& slot, const Index& place) {
    const Scalar y = Scalar::var("y"), x = Scalar::var("x");
    builder_.count({down.points(), across.points(), ceilDiv(channel_.extent, lanes_)}, [&](const Index& at) {
      Tile tile(builder_, lanes_);
      const Scalar channel = at[2] * lanes_ + tile.lane();
      tile.addPoint(axesWith(y, x, channel_.var), pointIn(place, down, across, at[0], at[1], channel),
                    channel < channel_.extent);
      builder_.store(slot.inputs,
                     {slot.inputs.position({slot.row, at[0] * across.points() + at[1], at[2] * lanes_})},
                     tile.evaluate(inputAt(y, x)).front());
    });
    const Scalar& pixelStride = slot.inputs.dim(2);
    emitProduct(
        builder_,
        {.batches = 1,
         .rows = down.outputs() * across.outputs(),
         .columns = column_.extent,
         .depth = {{3, pixelStride * across.points()}, {3, pixelStride}, {channel_.extent, 1}},
         .dot = Dot::plain(kFloat32),
         .tile = guard.tile,
         .left = slot.inputs,
         .rowStart =
             [&](const Scalar& /*batch*/, const Scalar& output) {
               const Scalar pixel = output / across.outputs() * across.points() + output % across.outputs();
               return slot.inputs.position({slot.row, pixel, 0});
             },
         .right = guard.weights,
         .finish =
             [&](const Scalar& /*batch*/, const Scalar& output, const Scalar& vector, const Scalar& sums) {
               builder_.store(slot.outputs, {slot.outputs.position({slot.row, output, vector * lanes_})},
                              sums);
             },
         .finishIsShort = false});
  }

  Index axesWith(const Scalar& y, const Scalar& x, const Scalar& last) const {
    Index axes = varsOf(images_);
    axes.insert(axes.end(), {y, x, last});
    return axes;
  }

  static Index pointIn(Index place, const WinogradMatrices& down, const WinogradMatrices& across,
                       const Scalar& i, const Scalar& j, const Scalar& last) {
    place[place.size() - 2] = place[place.size() - 2] * down.outputs() + i;
    place.back() = place.back() * across.outputs() + j;
    place.push_back(last);
    return place;
  }

  void transformInput(const WinogradMatrices& down, const WinogradMatrices& across, const Buffer& inputs,
                      const Scalar& row, const Index& place, const Scalar& first) {
    const Scalar y = Scalar::var("y"), x = Scalar::var("x");
    const Scalar value = inputAt(y, x);
    const auto column = [&](int j) {
      Tile tile(builder_, lanes_);
      for (int i = 0; i < down.points(); ++i) {
        tile.addPoint(axesWith(y, x, channel_.var), pointIn(place, down, across, i, j, first + tile.lane()),
                      first + tile.lane() < channel_.extent);
      }
      return tile.evaluate(value);
    };
    transform(builder_, down.input, across.input, column, [&](int i, const Index& values) {
      for (int j = 0; j < across.points(); ++j)
        builder_.store(inputs, {inputs.position({row, i * across.points() + j, first})}, values[j]);
    });
  }

  void transformOutput(const WinogradMatrices& down, const WinogradMatrices& across, const Buffer& outputs,
                       const Scalar& row, const Index& place, const Scalar& first, const Scalar& isDirect) {
    const auto column = [&](int j) {
      Index values;
      for (int i = 0; i < down.points(); ++i)
        values.push_back(
            outputs.load({outputs.position({row, i * across.points() + j, first})}, lanes_, true));
      return values;
    };
    transform(builder_, down.output, across.output, column, [&](int i, const Index& values) {
      Tile tile(builder_, lanes_);
      for (int j = 0; j < across.outputs(); ++j) {
        const Index at = pointIn(place, down, across, i, j, first + tile.lane());
        tile.addPoint(axesWith(y_.row.var, x_.row.var, column_.var), at,
                      at[at.size() - 3] < y_.row.extent && at[at.size() - 2] < x_.row.extent &&
                          at.back() < column_.extent);
      }
      std::vector<Buffer> cells;
      for (const Scalar& value : values) cells.push_back(builder_.cell(value, "result"));
      builder_.ifThen(isDirect, [&] {
        for (int j = 0; j < across.outputs(); ++j)
          builder_.set(cells[j], outputs.load({outputs.position({row, i * across.outputs() + j, first})},
                                              lanes_, true));
      });
      Index results;
      for (const Buffer& cell : cells) results.push_back(builder_.let(cell()));
      tile.provide(contraction_.reduction, results);
      tile.store(nest_.target, nest_.position, nest_.value, nest_.predicate);
    });
  }

  ScheduleBuilder& builder_;
  loop::Simplifier& simplifier_;
  const Nest& nest_;
  const Contraction& contraction_;
  const SlidingWindow y_, x_;
  const Axis column_;
  const int lanes_;
  Axes images_;
  Axis channel_;
};

}  // namespace

bool scheduleWinograd(ScheduleBuilder& builder, const Nest& nest, const Contraction& contraction) {
  if (builder.options.optLevel < 3 || contraction.reduction.dtype() != kFloat32 ||
      !contraction.batch.empty() || contraction.columns.size() != 1 || contraction.depth.size() != 3) {
    return false;
  }
  Index axes = varsOf(contraction.depth);
  axes.push_back(contraction.columns[0].var);
  const std::vector<SlidingWindow> windows = findWindows(contraction, builder.simplifier);
  const auto isPlain = [](const SlidingWindow& window) {
    return window.tap.extent.is(3) && window.stride.is(1) && window.dilation.is(1);
  };
  return isConstantOver(contraction.right, axes) && windows.size() == 2 && isPlain(windows[0]) &&
         isPlain(windows[1]) && Winograd(builder, nest, contraction, windows).run();
}

}  // namespace baton::schedule
