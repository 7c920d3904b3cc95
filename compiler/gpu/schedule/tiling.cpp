#include "compiler/gpu/schedule/tiling.h"

#include <algorithm>
#include <cmath>

namespace baton::gpu {
namespace {

/// Rows, columns, and the same for a unit.
using TileShape = std::array<int, 4>;

constexpr TileShape kWarpShapes[] = {
    {128, 256, 64, 64}, {256, 128, 64, 64}, {128, 128, 64, 64}, {128, 128, 64, 32}, {128, 96, 32, 48},
    {128, 64, 64, 32},  {128, 64, 32, 32},  {64, 128, 32, 64},  {64, 96, 32, 48},   {64, 64, 32, 32},
    {128, 32, 32, 32},  {64, 48, 16, 48},   {64, 32, 32, 32},   {64, 32, 16, 32},   {32, 64, 32, 32},
    {32, 64, 16, 32},   {32, 32, 16, 16},   {32, 32, 32, 32},   {128, 16, 32, 16},  {64, 16, 16, 16},
    {32, 128, 32, 32}, {16, 128, 16, 32}, {16, 64, 16, 16},   {16, 32, 16, 16},   {32, 16, 16, 16},   {16, 16, 16, 16}};
constexpr TileShape kThreadShapes[] = {
    {128, 128, 8, 8}, {128, 64, 8, 8}, {128, 64, 8, 4}, {64, 128, 8, 8}, {64, 96, 8, 6}, {64, 64, 8, 8},
    {64, 64, 8, 4},   {64, 64, 4, 4},  {128, 32, 8, 4}, {64, 48, 8, 6},  {64, 32, 8, 4}, {64, 32, 4, 4},
    {32, 64, 4, 8},   {32, 64, 4, 4},  {32, 48, 4, 6},  {32, 32, 4, 4},  {64, 16, 4, 4}, {32, 128, 4, 8}, {16, 128, 4, 4}, {16, 64, 4, 4},
    {32, 16, 4, 4},   {16, 32, 4, 4},  {16, 16, 2, 2}};

/// Estimates a tiling's time in cycles.
class CostModel {
 public:
  CostModel(const Target& target, const MatrixProduct& product, const ProductSize& size)
      : target_(target), product_(product), size_(size) {}

  double cycles(const Tiling& t) const {
    const double width = product_.operandType().bytes();
    const double blocks = 1.0 * size_.batch * ceilingOf(size_.rows, t.rows) * ceilingOf(size_.columns, t.columns) * t.splits;
    const double perProcessor = std::ceil(blocks / target_.processors);
    const double resident = std::min(perProcessor, residentBlocks(t)), waves = std::ceil(perProcessor / resident);
    const double pieces = ceilingOf(size_.depth, int64_t{t.depth} * t.splits);

    const double products = 1.0 * t.rows * t.columns * t.depth;
    const double rate = product_.onTensorCores ? 2600 / width : 110;
    const double reads = products * (1.0 / t.unitRows + 1.0 / t.unitColumns) * width / (product_.onTensorCores ? 128 : 256);
    const double fetched = (t.rows + t.columns) * t.depth * width;
    const double busy = std::min(1.0, resident * t.threads() / 256 * 0.5 + 0.5) * std::min(1.0, resident * t.threads() / 128);
    const double work = std::max({products / rate / busy, (reads + fetched / 128) / busy, fetched / 32}) + 30;
    const double wait = (isCopied() ? 700.0 / std::max(t.stages - 1, 1) : 900) + 60;
    const double finish = 1.0 * t.rows * t.columns * (t.slices * 8.0 / 128 * (t.splits > 1 ? 3 : 1) + 0.1 / t.splits);
    const double joining = t.splits == 1 ? 0 : target_.hasClusters() ? 900 : 6000;
    return std::max(perProcessor * (pieces * work + finish), waves * pieces * wait) + waves * (1200 + joining);
  }

  bool isCopied() const { return product_.left.isCopied && product_.right.isCopied; }

 private:
  double residentBlocks(const Tiling& t) const {
    constexpr int64_t kRegisters = 1 << 16;
    const int64_t sums = t.unitRows * t.unitColumns / t.unitThreads;
    const int64_t registers = std::min<int64_t>(255, sums * 3 / 2 + 56);
    return std::max<int64_t>(1, std::min(kRegisters / (registers * t.threads()), target_.sharedBytes / t.sharedBytes(product_)));
  }

  const Target& target_;
  const MatrixProduct& product_;
  const ProductSize& size_;
};

bool fits(const Target& target, const MatrixProduct& product, const ProductSize& size, const Tiling& t) {
  constexpr int kMostParts = 16, kMostHeldVectors = 8;
  const int lanes = vectorLanes(product.operandType());
  const int step = product.onTensorCores ? 2 * lanes : lanes;
  const int64_t pieces = ceilingOf(size.depth, t.depth), own = ceilingOf(pieces, t.splits);
  const int heldRows = (product.left.isCopied ? 0 : t.rows) + (product.right.isCopied ? 0 : t.columns);
  const int64_t sumBytes = t.unitRows * t.unitColumns / t.unitThreads * product.sumType().bytes();
  return t.threads() >= 2 * kWarpThreads && t.threads() <= target.mostThreads && t.depth % (step * t.slices) == 0 &&
         t.slices * t.splits <= kMostParts && (t.splits == 1 || product.sumType() == kFloat32) && own * (t.splits - 1) < pieces && t.stages <= own + 1 &&
         t.sharedBytes(product) <= target.sharedBytes && heldRows * t.depth / lanes <= kMostHeldVectors * t.threads() &&
         sumBytes <= (product.onTensorCores && heldRows == 0 ? 512 : target.isCuda() ? 256 : 128);
}

}  // namespace

int64_t Tiling::sharedBytes(const MatrixProduct& product) const {
  constexpr int64_t kPadding = 128;
  const DType dtype = product.operandType();
  return std::max(int64_t{stages} * (rows + columns) * operandPitch(dtype) * dtype.bytes() + kPadding,
                  int64_t{slices} * rows * sumPitch() * product.sumType().bytes());
}

ProductSize ProductSize::of(Grid& grid, const MatrixProduct& product) {
  const auto sizeOf = [&](const Axes& axes) { return estimate(grid.sizeOf(axes)); };
  return {sizeOf(product.batch), sizeOf(product.left.own), sizeOf(product.right.own), sizeOf(product.left.depth)};
}

std::vector<Tiling> rankTilings(const Target& target, const MatrixProduct& product, const ProductSize& size) {
  const CostModel model(target, product, size);
  const int lanes = vectorLanes(product.operandType()), unitThreads = product.onTensorCores ? kWarpThreads : 1;
  std::vector<std::pair<double, Tiling>> timed;
  for (const auto& [rows, columns, unitRows, unitColumns] : product.onTensorCores ? std::span<const TileShape>(kWarpShapes) : kThreadShapes) {
    for (const int vectors : {2, 4, 8, 16}) {
      for (const int slices : {1, 2, 4, 8}) {
        for (const int splits : {1, 2, 3, 4, 6, 8}) {
          for (const int stages : {2, 3, 4, 6}) {
            const Tiling tiling{rows, columns, vectors * lanes, unitRows, unitColumns, unitThreads, slices, splits, stages};
            if ((stages == 2 || model.isCopied()) && fits(target, product, size, tiling))
              timed.emplace_back(model.cycles(tiling), tiling);
          }
        }
      }
    }
  }
  std::stable_sort(timed.begin(), timed.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Tiling> tilings;
  for (const auto& entry : timed) tilings.push_back(entry.second);
  return tilings;
}

}  // namespace baton::gpu
