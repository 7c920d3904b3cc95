#include "compiler/schedule/gpu/cost_model.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace baton::gpu {
namespace {

using namespace tuning::costs;

struct MultiplierCosts {
  std::string_view name;
  double productsPerCycle, perByteRead, busyThreads;
};

MultiplierCosts costsOf(Multiplier multiplier) {
  if (multiplier == Multiplier::Fma) return {"Fma", kFmaProductsPerCycle, kFmaPerByteRead, kFmaBusyThreads};
  if (multiplier == Multiplier::Mma) return {"Mma", kMmaProductsPerCycle, kMmaPerByteRead, kMmaBusyThreads};
  return {"Wgmma", kWgmmaProductsPerCycle, kWgmmaPerByteRead, kWgmmaBusyThreads};
}

/// What a tiling asks of the busiest SM. These are counts, which no fitted cost enters.
struct Workload {
  double blocks, waves, depthTiles;
  /// For each depth tile of a block.
  double products, bytesRead, bytesFetched, elementsGathered;
  /// For each block's epilogue.
  double sums, sumsOfPeers, results;
  bool joinsCluster, launchesAgain;
};

/// How many blocks an SM can hold at once.
int64_t residentBlocks(const Target& target, const MatrixProduct& product, const Tiling& tiling) {
  constexpr int64_t kRegistersPerSm = 1 << 16, kMostRegistersPerThread = 255;
  const int64_t operandRegisters = tiling.usesWgmma() ? 0 : tiling.sumsPerThread() / 2;
  const int64_t registers = std::min(kMostRegistersPerThread,
                                     tiling.sumsPerThread() + operandRegisters + tuning::kOverheadRegisters);
  const int64_t byRegisters = kRegistersPerSm / (registers * tiling.threads());
  const int64_t bySharedMemory = target.sharedBytes / tiling.sharedBytes(product);
  return std::max<int64_t>(1, std::min(byRegisters, bySharedMemory));
}

Workload workloadOf(const Target& target, const MatrixProduct& product, const Tiling& tiling) {
  const ProductSize& size = product.size;
  const bool isSplit = tiling.splits > 1, hasLargeClusters = tiling.splits > 2 && target.hasClusters();
  const double usableSms = target.smCount * (hasLargeClusters ? tuning::kSmsUsableByClusters : 1);
  const double tiles =
      1.0 * size.batch * ceilingOf(size.rows, tiling.rows) * ceilingOf(size.columns, tiling.columns);
  const double blocks = std::ceil(tiles * tiling.splits / usableSms);
  const double area = tiling.rows * tiling.columns, products = area * tiling.depth;
  const double elementBytes = product.operandType().bytes();
  return {.blocks = blocks,
          .waves = std::ceil(blocks / residentBlocks(target, product, tiling)),
          .depthTiles = 1.0 * ceilingOf(size.depth, int64_t{tiling.depth} * tiling.splits),
          .products = products,
          .bytesRead = products * (1.0 / tiling.registerRows + 1.0 / tiling.registerColumns) * elementBytes,
          .bytesFetched = elementBytes * (tiling.rows + tiling.columns) * tiling.depth,
          .elementsGathered = 1.0 * tiling.gatheredRows(product) * tiling.depth,
          .sums = area * tiling.slices,
          .sumsOfPeers = isSplit ? area * tiling.slices : 0,
          .results = area / tiling.splits,
          .joinsCluster = isSplit && target.hasClusters(),
          .launchesAgain = isSplit && !target.hasClusters()};
}

/// A product takes the time of the work on its busiest SM, or of its blocks' waits if they are few. `hypot`
/// is a maximum that allows for two costs overlapping only in part.
double cyclesOf(const Workload& work, const Tiling& tiling) {
  const MultiplierCosts multiplier = costsOf(tiling.multiplier);
  const double compute = work.products / multiplier.productsPerCycle +
                         work.bytesRead * multiplier.perByteRead + work.bytesFetched * kPerByteFetched +
                         work.elementsGathered * kPerElementGathered;
  const double epilogue = work.sums * kPerSum + work.sumsOfPeers * kPerSumOfPeer + work.results * kPerResult;

  const double tileWhenBusy = std::hypot(compute, work.bytesFetched / kCacheBytesPerCycle);
  const double throughput = work.blocks * (work.depthTiles * tileWhenBusy + epilogue + kPerBlock);

  const double idleness = std::max(1.0, multiplier.busyThreads / tiling.threads());
  const double tileWhenAlone = compute * idleness + kPerDepthTile + kFetchLatency / (tiling.stages - 1);
  const double joining = work.joinsCluster * kToJoinCluster + work.launchesAgain * kToLaunchAgain;
  const double latency = work.waves * (work.depthTiles * tileWhenAlone + epilogue + kPerWave + joining);
  return std::hypot(throughput, latency);
}

std::string asJson(const Workload& work, const Tiling& tiling) {
  return strFormat(R"({{"multiplier": "{}", "threads": {}, "stages": {}, "cycles": {}, )",
                   costsOf(tiling.multiplier).name, tiling.threads(), tiling.stages, cyclesOf(work, tiling)) +
         strFormat(R"("blocks": {}, "waves": {}, "depth_tiles": {}, "products": {}, "bytes_read": {}, )",
                   work.blocks, work.waves, work.depthTiles, work.products, work.bytesRead) +
         strFormat(R"("bytes_fetched": {}, "elements_gathered": {}, "sums": {}, "sums_of_peers": {}, )",
                   work.bytesFetched, work.elementsGathered, work.sums, work.sumsOfPeers) +
         strFormat(R"("results": {}, "joins_cluster": {}, "launches_again": {}}})", work.results,
                   work.joinsCluster, work.launchesAgain);
}

}  // namespace

double predictedCycles(const Target& target, const MatrixProduct& product, const Tiling& tiling) {
  return cyclesOf(workloadOf(target, product, tiling), tiling);
}

std::optional<Tiling> fastestTiling(const Target& target, const MatrixProduct& product, Splitting splitting) {
  std::optional<Tiling> fastest;
  double fewest = 0;
  for (const Tiling& tiling : possibleTilings(target, product)) {
    if (tiling.splits > 1 && splitting == Splitting::Forbidden) continue;
    const double cycles = predictedCycles(target, product, tiling);
    if (fastest && cycles >= fewest) continue;
    fastest = tiling;
    fewest = cycles;
  }
  return fastest;
}

std::vector<Tiling> rankTilings(const Target& target, const MatrixProduct& product) {
  std::vector<std::pair<double, Tiling>> timed;
  for (const Tiling& tiling : possibleTilings(target, product))
    timed.emplace_back(predictedCycles(target, product, tiling), tiling);
  std::stable_sort(timed.begin(), timed.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Tiling> tilings;
  for (const auto& entry : timed) tilings.push_back(entry.second);
  return tilings;
}

const Tiling& chooseTiling(const Target& target, const MatrixProduct& product,
                           std::span<const Tiling> ranked) {
  const char* forced = std::getenv("BATON_GPU_TILING");
  if (!forced) return ranked.front();
  const Tiling& tiling = ranked[std::strtoul(forced, nullptr, 10) % ranked.size()];
  std::fprintf(stderr, "%s\n", asJson(workloadOf(target, product, tiling), tiling).c_str());
  return tiling;
}

}  // namespace baton::gpu
