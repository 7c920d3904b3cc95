// Choosing a matrix product's tiling by a model of its time.
#pragma once

#include "compiler/schedule/gpu/tiling.h"

namespace baton::gpu {

double predictedCycles(const Target& target, const MatrixProduct& product, const Tiling& tiling);

enum class Splitting : uint8_t { Allowed, Forbidden };
/// Nothing if no tile fits.
std::optional<Tiling> fastestTiling(const Target& target, const MatrixProduct& product, Splitting splitting);

/// Every possible tiling, the fastest first.
std::vector<Tiling> rankTilings(const Target& target, const MatrixProduct& product);

/// The first of the ranked tilings. To let bench/gpu/fit_costs.py time the others, BATON_GPU_TILING=N in the
/// environment takes number N instead, and writes its workload to standard error as a line of JSON.
const Tiling& chooseTiling(const Target& target, const MatrixProduct& product,
                           std::span<const Tiling> ranked);

}  // namespace baton::gpu
