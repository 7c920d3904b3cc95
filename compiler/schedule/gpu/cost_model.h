// Choosing a matrix product's tiling by a model of its time.
#pragma once

#include "compiler/schedule/gpu/tiling.h"

namespace baton::gpu {

/// Every possible tiling, the fastest first.
std::vector<Tiling> rankTilings(const Target& target, const MatrixProduct& product);

/// The first of the ranked tilings. To let bench/gpu/fit_costs.py time the others, BATON_GPU_TILING=N in the
/// environment takes number N instead, and writes its workload to standard error as a line of JSON.
const Tiling& chooseTiling(const Target& target, const MatrixProduct& product,
                           std::span<const Tiling> ranked);

}  // namespace baton::gpu
