#include "compiler/schedule/gpu/tiling.h"

#include <algorithm>

#include "compiler/schedule/gpu/compensation.h"
#include "core/support/strings.h"

namespace baton::gpu {
namespace {

constexpr TileShape kMmaShapes[] = {
    {128, 256, 64, 64}, {256, 128, 64, 64}, {128, 128, 64, 64}, {128, 128, 64, 32}, {128, 96, 32, 48},
    {128, 64, 64, 32},  {128, 64, 32, 32},  {64, 128, 32, 64},  {64, 96, 32, 48},   {64, 64, 32, 32},
    {128, 32, 32, 32},  {64, 48, 16, 48},   {64, 32, 32, 32},   {64, 32, 16, 32},   {32, 64, 32, 32},
    {32, 64, 16, 32},   {32, 32, 16, 16},   {32, 32, 32, 32},   {128, 16, 32, 16},  {64, 16, 16, 16},
    {32, 128, 32, 32},  {16, 128, 16, 32},  {16, 64, 16, 16},   {16, 32, 16, 16},   {32, 16, 16, 16},
    {16, 16, 16, 16}};
constexpr TileShape kWgmmaShapes[] = {
    {128, 256, 16, 256}, {128, 192, 16, 192}, {128, 128, 16, 128}, {128, 96, 16, 96}, {128, 64, 16, 64},
    {128, 32, 16, 32},   {64, 256, 16, 256},  {64, 128, 16, 128},  {64, 96, 16, 96},  {64, 64, 16, 64},
    {64, 48, 16, 48},    {64, 32, 16, 32},    {64, 16, 16, 16}};
constexpr TileShape kFmaShapes[] = {
    {128, 128, 8, 8}, {128, 64, 8, 8}, {128, 64, 8, 4}, {64, 128, 8, 8}, {64, 96, 8, 6}, {64, 64, 8, 8},
    {64, 64, 8, 4},   {64, 64, 4, 4},  {128, 32, 8, 4}, {64, 48, 8, 6},  {64, 32, 8, 4}, {64, 32, 4, 4},
    {32, 64, 4, 8},   {32, 64, 4, 4},  {32, 48, 4, 6},  {32, 32, 4, 4},  {64, 16, 4, 4}, {32, 128, 4, 8},
    {16, 128, 4, 4},  {16, 64, 4, 4},  {32, 16, 4, 4},  {16, 32, 4, 4},  {16, 16, 2, 2}};

/// The steps of the depth that one instruction takes, or one round of a thread's multiply-adds.
int stepsAtOnce(const MatrixProduct& product) {
  return vectorLanes(product.operandType()) * (product.onTensorCores ? 2 : 1);
}

/// The ways to divide the work within a block.
std::vector<Tiling> blockTilings(const Target& target, const MatrixProduct& product) {
  const int lanes = vectorLanes(product.operandType());
  const Multiplier multiplier = product.onTensorCores ? Multiplier::Mma : Multiplier::Fma;
  std::vector<Tiling> tilings;
  for (const TileShape& shape : product.onTensorCores ? std::span<const TileShape>(kMmaShapes) : kFmaShapes) {
    for (const int vectors : {2, 4, 8, 16}) {
      for (const int slices : {1, 2, 4, 8}) tilings.push_back({shape, multiplier, vectors * lanes, slices});
    }
  }
  if (!target.hasClusters() || product.operandType().bits != 16) return tilings;
  for (const TileShape& shape : kWgmmaShapes)
    tilings.push_back({shape, Multiplier::Wgmma, kSwizzledVectors * lanes});
  return tilings;
}

/// Whether every slice, split and stage has some of the depth to work on.
bool dividesDepth(const MatrixProduct& product, const Tiling& tiling) {
  const int64_t depthTiles = ceilingOf(product.size.depth, tiling.depth);
  const int64_t tilesPerSplit = ceilingOf(depthTiles, tiling.splits);
  const bool slicesAreWhole = tiling.depth % (stepsAtOnce(product) * tiling.slices) == 0;
  const bool lastSplitHasWork = tilesPerSplit * (tiling.splits - 1) < depthTiles;
  return slicesAreWhole && lastSplitHasWork && tiling.stages <= tilesPerSplit + 1 &&
         tiling.slices * tiling.splits <= tuning::kMostPartialSums;
}

bool fitsRegisters(const Target& target, const MatrixProduct& product, const Tiling& tiling) {
  const int heldVectors = tiling.gatheredRows(product) * tiling.depth / vectorLanes(product.operandType());
  const int64_t additions = tiling.additions(product, ceilingOf(product.size.greatestDepth, tiling.splits));
  const int copies = needsCompensation(Opcode::Add, product.sumType(), additions) ? 2 : 1;
  const int64_t sumBytes = product.sumType().bytes() * tiling.sumsPerThread() * copies;
  const int64_t mostSumBytes = product.onTensorCores && heldVectors == 0 ? tuning::kMostBytesOfCopiedSums
                               : target.isCuda()                         ? tuning::kMostBytesOfCudaSums
                                                                         : tuning::kMostBytesOfOpenClSums;
  return heldVectors <= tuning::kMostHeldVectors * tiling.threads() && sumBytes <= mostSumBytes;
}

bool fits(const Target& target, const MatrixProduct& product, const Tiling& tiling) {
  const bool fitsBlock = tiling.threads() >= 2 * kWarpThreads && tiling.threads() <= target.mostThreads &&
                         tiling.sharedBytes(product) <= target.sharedBytes;
  const bool canSplit = tiling.splits == 1 || product.sumType() == kFloat32;
  // Registers can hold only the one depth tile that comes next.
  const bool canFetchAhead = tiling.stages == 2 || tiling.gatheredRows(product) == 0;
  return fitsBlock && canSplit && canFetchAhead && dividesDepth(product, tiling) &&
         fitsRegisters(target, product, tiling);
}

}  // namespace

std::string Tiling::str() const {
  const char* instruction = multiplier == Multiplier::Fma ? "fma" : usesWgmma() ? "wgmma" : "mma";
  std::string text = strFormat("tiles of {}x{}x{}, register tiles of {}x{}, {} stages, by {}", rows, columns,
                               depth, registerRows, registerColumns, stages, instruction);
  if (slices > 1) text += strFormat(", {} slices", slices);
  if (splits > 1) text += strFormat(", {} splits", splits);
  return text;
}

int64_t Tiling::sharedBytes(const MatrixProduct& product) const {
  const DType dtype = product.operandType();
  const int64_t operandBytes = int64_t{stages} * (rows + columns) * operandPitch(dtype) * dtype.bytes();
  const int64_t sumBytes = int64_t{slices} * rows * sumPitch() * product.sumType().bytes();
  return std::max(operandBytes + kSharedAlignment, sumBytes);
}

int Tiling::gatheredRows(const MatrixProduct& product) const {
  return (product.left.isCopied ? 0 : rows) + (product.right.isCopied ? 0 : columns);
}

int64_t Tiling::additions(const MatrixProduct& product, int64_t steps) const {
  const int stepsPerAddition = product.onTensorCores ? stepsAtOnce(product) : 1;
  return ceilingOf(steps, int64_t{stepsPerAddition} * slices);
}

std::vector<Tiling> possibleTilings(const Target& target, const MatrixProduct& product) {
  std::vector<Tiling> tilings;
  for (Tiling tiling : blockTilings(target, product)) {
    for (const int splits : {1, 2, 3, 4, 6, 8}) {
      for (const int stages : {2, 3, 4, 6, 8}) {
        tiling.splits = splits;
        tiling.stages = stages;
        if (fits(target, product, tiling)) tilings.push_back(tiling);
      }
    }
  }
  return tilings;
}

}  // namespace baton::gpu
