#include "compiler/schedule/gpu/tiling.h"

#include <algorithm>
#include <cmath>

#include "compiler/schedule/gpu/compensation.h"

namespace baton::gpu {
namespace {

/// Rows, columns, and the same for a unit.
using TileShape = std::array<int, 4>;

constexpr TileShape kWarpShapes[] = {
    {128, 256, 64, 64}, {256, 128, 64, 64}, {128, 128, 64, 64}, {128, 128, 64, 32}, {128, 96, 32, 48},
    {128, 64, 64, 32},  {128, 64, 32, 32},  {64, 128, 32, 64},  {64, 96, 32, 48},   {64, 64, 32, 32},
    {128, 32, 32, 32},  {64, 48, 16, 48},   {64, 32, 32, 32},   {64, 32, 16, 32},   {32, 64, 32, 32},
    {32, 64, 16, 32},   {32, 32, 16, 16},   {32, 32, 32, 32},   {128, 16, 32, 16},  {64, 16, 16, 16},
    {32, 128, 32, 32},  {16, 128, 16, 32},  {16, 64, 16, 16},   {16, 32, 16, 16},   {32, 16, 16, 16},
    {16, 16, 16, 16}};
constexpr TileShape kGroupShapes[] = {
    {128, 256, 16, 256}, {128, 192, 16, 192}, {128, 128, 16, 128}, {128, 96, 16, 96}, {128, 64, 16, 64},
    {128, 32, 16, 32},   {64, 256, 16, 256},  {64, 128, 16, 128},  {64, 96, 16, 96},  {64, 64, 16, 64},
    {64, 48, 16, 48},    {64, 32, 16, 32},    {64, 16, 16, 16}};
constexpr TileShape kThreadShapes[] = {
    {128, 128, 8, 8}, {128, 64, 8, 8}, {128, 64, 8, 4}, {64, 128, 8, 8}, {64, 96, 8, 6}, {64, 64, 8, 8},
    {64, 64, 8, 4},   {64, 64, 4, 4},  {128, 32, 8, 4}, {64, 48, 8, 6},  {64, 32, 8, 4}, {64, 32, 4, 4},
    {32, 64, 4, 8},   {32, 64, 4, 4},  {32, 48, 4, 6},  {32, 32, 4, 4},  {64, 16, 4, 4}, {32, 128, 4, 8},
    {16, 128, 4, 4},  {16, 64, 4, 4},  {32, 16, 4, 4},  {16, 32, 4, 4},  {16, 16, 2, 2}};

/// What a processor's multipliers cost. These and the other figures, all in cycles, are a least-squares fit
/// to the times of some 5,000 tilings on an H100. Only the order that they put tilings in matters.
struct UnitCosts {
  double productsPerCycle;
  /// For each byte that a unit reads from shared memory.
  double perByteRead;
  /// With fewer threads than this, a block that is alone leaves them idle.
  double busyThreads;
};
constexpr UnitCosts kThreadCosts{260, 0.0038, 190}, kWarpCosts{5500, 0.0086, 180}, kGroupCosts{5500, 0, 120};
constexpr double kPerByteFetched = 0.0078, kPerElementGathered = 0.19, kCacheBytesPerCycle = 88;
constexpr double kPerPiece = 54, kFetchLatency = 200;
constexpr double kPerSum = 0.088, kPerSumOfPeer = 0.16, kPerResult = 0.038;
constexpr double kPerBlock = 620, kPerWave = 2000, kToJoinCluster = 2200, kToLaunchAgain = 5000;

/// The rows of a stage that pass through registers.
int gatheredRows(const MatrixProduct& product, const Tiling& t) {
  return (product.left.isCopied ? 0 : t.rows) + (product.right.isCopied ? 0 : t.columns);
}

/// A product takes the time of the work on its busiest processor, or of its blocks' waits if they are few.
class CostModel {
 public:
  CostModel(const Target& target, const MatrixProduct& product, const ProductSize& size)
      : target_(target), product_(product), size_(size) {}

  double cycles(const Tiling& t) const {
    const UnitCosts& unit = t.inGroups ? kGroupCosts : product_.onTensorCores ? kWarpCosts : kThreadCosts;
    const double perProcessor = blocksPerProcessor(t), waves = std::ceil(perProcessor / residentBlocks(t));
    const double pieces = ceilingOf(size_.depth, int64_t{t.depth} * t.splits);
    const double compute = computeForPiece(t, unit), finish = finishing(t);

    const double piece = std::hypot(compute, fetchedBytes(t) / kCacheBytesPerCycle);
    const double pieceAlone =
        compute * std::max(1.0, unit.busyThreads / t.threads()) + kPerPiece + kFetchLatency / (t.stages - 1);
    const double joining = t.splits == 1 ? 0 : target_.hasClusters() ? kToJoinCluster : kToLaunchAgain;
    return std::hypot(perProcessor * (pieces * piece + finish + kPerBlock),
                      waves * (pieces * pieceAlone + finish + kPerWave + joining));
  }

  bool isCopied() const { return product_.left.isCopied && product_.right.isCopied; }

 private:
  double blocksPerProcessor(const Tiling& t) const {
    // Large clusters leave some processors over.
    const double usable =
        t.splits > 2 && target_.hasClusters() ? target_.processors * 10.0 / 11 : target_.processors;
    return std::ceil(1.0 * size_.batch * ceilingOf(size_.rows, t.rows) * ceilingOf(size_.columns, t.columns) *
                     t.splits / usable);
  }

  double fetchedBytes(const Tiling& t) const {
    return 1.0 * (t.rows + t.columns) * t.depth * product_.operandType().bytes();
  }

  double computeForPiece(const Tiling& t, const UnitCosts& unit) const {
    const double products = 1.0 * t.rows * t.columns * t.depth;
    const double read = products * (1.0 / t.unitRows + 1.0 / t.unitColumns) * product_.operandType().bytes();
    return products / unit.productsPerCycle + read * unit.perByteRead + fetchedBytes(t) * kPerByteFetched +
           gatheredRows(product_, t) * t.depth * kPerElementGathered;
  }

  static double finishing(const Tiling& t) {
    return t.rows * t.columns *
           (t.slices * (kPerSum + (t.splits > 1 ? kPerSumOfPeer : 0)) + kPerResult / t.splits);
  }

  double residentBlocks(const Tiling& t) const {
    constexpr int64_t kRegisters = 1 << 16;
    const int64_t sums = t.unitRows * t.unitColumns / t.unitThreads;
    const int64_t registers = std::min<int64_t>(255, (t.inGroups ? sums : sums * 3 / 2) + 48);
    return std::max<int64_t>(
        1, std::min(kRegisters / (registers * t.threads()), target_.sharedBytes / t.sharedBytes(product_)));
  }

  const Target& target_;
  const MatrixProduct& product_;
  const ProductSize& size_;
};

/// The ways to divide the work within a block.
std::vector<Tiling> tileChoices(const Target& target, const MatrixProduct& product) {
  const int lanes = vectorLanes(product.operandType()),
            unitThreads = product.onTensorCores ? kWarpThreads : 1;
  std::vector<Tiling> choices;
  for (const auto& [rows, columns, unitRows, unitColumns] :
       product.onTensorCores ? std::span<const TileShape>(kWarpShapes) : kThreadShapes) {
    for (const int vectors : {2, 4, 8, 16}) {
      for (const int slices : {1, 2, 4, 8})
        choices.push_back({rows, columns, vectors * lanes, unitRows, unitColumns, unitThreads, slices});
    }
  }
  if (!target.hasClusters() || product.operandType().bits != 16) return choices;
  for (const auto& [rows, columns, unitRows, unitColumns] : kGroupShapes) {
    choices.push_back({rows, columns, kSwizzledVectors * lanes, unitRows, unitColumns, unitThreads});
    choices.back().inGroups = true;
  }
  return choices;
}

bool fits(const Target& target, const MatrixProduct& product, const ProductSize& size, const Tiling& t) {
  constexpr int kMostParts = 16, kMostHeldVectors = 8;
  const int lanes = vectorLanes(product.operandType());
  const int step = product.onTensorCores ? 2 * lanes : lanes;
  const int64_t pieces = ceilingOf(size.depth, t.depth), own = ceilingOf(pieces, t.splits);
  const int heldRows = gatheredRows(product, t);
  const int64_t additions = t.additions(product, ceilingOf(size.greatestDepth, t.splits));
  const int copies = needsCompensation(Opcode::Add, product.sumType(), additions) ? 2 : 1;
  const int64_t sumBytes = t.unitRows * t.unitColumns / t.unitThreads * product.sumType().bytes() * copies;
  return t.threads() >= 2 * kWarpThreads && t.threads() <= target.mostThreads &&
         t.depth % (step * t.slices) == 0 && t.slices * t.splits <= kMostParts &&
         (t.splits == 1 || product.sumType() == kFloat32) && own * (t.splits - 1) < pieces &&
         t.stages <= own + 1 && t.sharedBytes(product) <= target.sharedBytes &&
         heldRows * t.depth / lanes <= kMostHeldVectors * t.threads() &&
         sumBytes <= (product.onTensorCores && heldRows == 0 ? 512
                      : target.isCuda()                      ? 256
                                                             : 128);
}

}  // namespace

int64_t Tiling::sharedBytes(const MatrixProduct& product) const {
  constexpr int64_t kPadding = 128;
  const DType dtype = product.operandType();
  return std::max(int64_t{stages} * (rows + columns) * operandPitch(dtype) * dtype.bytes() + kPadding,
                  int64_t{slices} * rows * sumPitch() * product.sumType().bytes());
}

int64_t Tiling::additions(const MatrixProduct& product, int64_t steps) const {
  const int stepsPerAddition = product.onTensorCores ? 2 * vectorLanes(product.operandType()) : 1;
  return ceilingOf(steps, int64_t{stepsPerAddition} * slices);
}

ProductSize ProductSize::of(Grid& grid, const MatrixProduct& product) {
  const auto sizeOf = [&](const Axes& axes) { return estimate(grid.sizeOf(axes)); };
  return {sizeOf(product.batch), sizeOf(product.left.own), sizeOf(product.right.own),
          sizeOf(product.left.depth), grid.simplifier.bounds(grid.sizeOf(product.left.depth)).high};
}

std::vector<Tiling> rankTilings(const Target& target, const MatrixProduct& product, const ProductSize& size) {
  const CostModel model(target, product, size);
  std::vector<std::pair<double, Tiling>> timed;
  for (Tiling tiling : tileChoices(target, product)) {
    for (const int splits : {1, 2, 3, 4, 6, 8}) {
      for (const int stages : {2, 3, 4, 6, 8}) {
        tiling.splits = splits;
        tiling.stages = stages;
        if ((stages == 2 || model.isCopied()) && fits(target, product, size, tiling))
          timed.emplace_back(model.cycles(tiling), tiling);
      }
    }
  }
  std::stable_sort(timed.begin(), timed.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Tiling> tilings;
  for (const auto& entry : timed) tilings.push_back(entry.second);
  return tilings;
}

}  // namespace baton::gpu
