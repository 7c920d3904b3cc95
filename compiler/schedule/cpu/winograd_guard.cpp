#include "compiler/schedule/cpu/winograd_guard.h"

#include "compiler/schedule/cpu/operands.h"
#include "compiler/schedule/cpu/tile.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

/// The algorithm's error is about 1e-6 of the tile's largest input, so the smallest window keeps 2e-5.
constexpr double kMostWindowRatio = 16;
/// With the weights that `judgeFilters` allows, no step overflows below this.
constexpr double kLargestInput = 0x1p72;
/// A tile is at most this many outputs wide, so one vector holds a row of its windows.
constexpr int kWindowLanes = 4;

/// The direct product fills the same buffer as the algorithm's own, so its panels keep their width.
RegisterTile directTileFor(RegisterTile tile, int outputs, const CpuTarget& cpu) {
  tile.rows = std::min(cpu.vectorRegisters / tile.vectors - 2, tuning::kMostTileRows);
  tile.rows = std::max(tile.rows, 1);
  while (outputs % tile.rows != 0) --tile.rows;
  return tile;
}

}  // namespace

WinogradGuard::WinogradGuard(ScheduleBuilder& builder, const WinogradTiling& tiling,
                             const Tensor& channelWeights, RegisterTile tile)
    : builder_(builder),
      tiling_(tiling),
      convolution_(tiling.convolution),
      sizes_(measurePixels(channelWeights)),
      directTile_(directTileFor(tile, tiling.outputs(), builder.cpu)),
      directWeights_(packRight(builder, convolution_.weight, {}, convolution_.filter,
                               {convolution_.y.tap, convolution_.x.tap, convolution_.channel},
                               tile.panelWidth(), 1)) {}

Buffer WinogradGuard::measurePixels(const Tensor& channelWeights) {
  // The last tiles may reach beyond the image, and so may the vectors that hold their windows.
  const auto pixelAxis = [&](const SlidingWindow& window, int outputs, int read) {
    const Scalar length = builder_.simplifier((ceilDiv(window.row.extent, outputs) - 1) * outputs + read + 2);
    return Axis{builder_.simplifier.freshVar("pixel", length), length};
  };
  const Axis row = pixelAxis(convolution_.y, tiling_.down.outputs(), tiling_.down.outputs()),
             column = pixelAxis(convolution_.x, tiling_.across.outputs(), kWindowLanes),
             &channel = convolution_.channel;
  const Scalar input = convolution_.inputAt(row.var, column.var);
  // The bits of floats without their sign are in the order of their sizes, with NaN above all.
  const Scalar size = bitcast(kInt32, input * Buffer(channelWeights)(channel.var)) & INT32_MAX;
  const Scalar largest = reduce(Opcode::Max, {channel.extent},
                                [&](const Index& at) { return substitute(size, Index{channel.var}, at); });
  Axes pixels = convolution_.images;
  pixels.insert(pixels.end(), {row, column});
  return builder_.stage(pixels, largest, "sizes");
}

Buffer WinogradGuard::recomputeDoubtfulTiles(const WinogradChunk& chunk) {
  const Scalar& slots = chunk.inputs.dim(0);
  const Buffer isDirect = builder_.allocate({slots}, kBool, "direct");
  const Buffer doubtfulSlots = builder_.allocate({slots}, kInt64, "doubtful");
  const Buffer found = builder_.cell(0, "found");
  builder_.count(chunk.count, [&](const Scalar& slot) {
    const Scalar verdict = builder_.let(isDoubtful(chunk.tileAt(slot)));
    builder_.store(isDirect, {slot}, verdict);
    builder_.store(doubtfulSlots, {found()}, slot);
    builder_.set(found, found() + cast(kInt64, verdict));
  });
  builder_.ifThen(found() > 0, [&] {
    builder_.spread({builder_.bounded(found(), slots + 1)}, tuning::kCyclesWorthThreads,
                    [&](const Index& at) {
                      const WinogradTile tile = chunk.tileAt(builder_.bounded(doubtfulSlots(at[0]), slots));
                      gatherInputs(chunk, tile);
                      computeDirectly(chunk, tile);
                    });
  });
  return isDirect;
}

/// Whether some window of the tile is so much smaller than another that it would get the other's errors.
Scalar WinogradGuard::isDoubtful(const WinogradTile& tile) {
  Index rows;
  for (int i = 0; i < tiling_.down.points(); ++i) {
    Index pixel = tiling_.pointOf(tile, i, 0, 0);
    pixel.pop_back();
    const auto from = [&](int j) { return sizes_.load({sizes_.position(pixel) + j}, kWindowLanes, true); };
    rows.push_back(builder_.let(max(max(from(0), from(1)), from(2))));
  }
  const Scalar lane = loop::ramp(0, 1, kWindowLanes);
  const auto extreme = [&](Opcode combiner) {
    const Scalar identity = identityOf(combiner, rows[0].dtype());
    Scalar lanes = identity;
    for (int i = 0; i < tiling_.down.outputs(); ++i) {
      const Scalar window = max(max(rows[i], rows[i + 1]), rows[i + 2]);
      lanes = binary(combiner, lanes, select(tiling_.isOutput(tile, i, 0), window, identity));
    }
    const Scalar width = min(convolution_.x.row.extent - tiling_.columnOf(tile, 0), tiling_.across.outputs());
    return bitcast(kFloat32, horizontal(combiner, select(lane < width, lanes, identity)));
  };
  const Scalar smallest = extreme(Opcode::Min), largest = extreme(Opcode::Max);
  // This is false for a NaN too.
  const Scalar isEven = largest <= smallest * kMostWindowRatio && largest < kLargestInput;
  return !isEven;
}

/// Replaces the tile's transformed inputs, which have served their purpose, by its plain ones.
void WinogradGuard::gatherInputs(const WinogradChunk& chunk, const WinogradTile& tile) {
  const int lanes = builder_.lanesFor(kFloat32), width = tiling_.across.points();
  const Axis& channels = convolution_.channel;
  const Scalar y = Scalar::var("y"), x = Scalar::var("x");
  builder_.count({tiling_.down.points(), width, ceilDiv(channels.extent, lanes)}, [&](const Index& at) {
    const Scalar &i = at[0], &j = at[1], first = at[2] * lanes;
    VectorTile pixel(builder_, lanes);
    const Scalar channel = first + pixel.lane();
    pixel.addPoint(convolution_.axesWith(y, x, channels.var), tiling_.pointOf(tile, i, j, channel),
                   channel < channels.extent);
    builder_.store(chunk.inputs, {chunk.inputs.position({tile.slot, i * width + j, first})},
                   pixel.evaluate(convolution_.inputAt(y, x)).front());
  });
}

void WinogradGuard::computeDirectly(const WinogradChunk& chunk, const WinogradTile& tile) {
  const int inputWidth = tiling_.across.points(), outputWidth = tiling_.across.outputs();
  const Scalar& pixelStride = chunk.inputs.dim(2);
  Product product{
      .batches = 1,
      .rows = tiling_.outputs(),
      .columns = convolution_.filter.extent,
      .depth = {{3, pixelStride * inputWidth}, {3, pixelStride}, {convolution_.channel.extent, 1}},
      .dot = Dot::plain(kFloat32),
      .tile = directTile_,
      .left = chunk.inputs,
      .right = directWeights_,
      .finishIsShort = false};
  product.rowStart = [&](const Scalar& /*batch*/, const Scalar& output) {
    return chunk.inputs.position({tile.slot, output / outputWidth * inputWidth + output % outputWidth, 0});
  };
  product.finish = [&](const Scalar& /*batch*/, const Scalar& output, const Scalar& vector,
                       const Scalar& sums) {
    builder_.store(chunk.outputs, {chunk.outputs.position({tile.slot, output, vector * directTile_.lanes})},
                   sums);
  };
  emitProduct(builder_, product);
}

}  // namespace baton::schedule
