// Matrix products, which the quantised operators share with the plain ones.
#pragma once

#include "core/ops/lowering.h"
#include "core/ops/nn/contraction.h"

namespace baton::ops {

/// Each `check` gives the result's type for arguments 0 and 1, and each `lower` defines it.
/// `nn.dense` is the product whose second matrix is always transposed.
TensorInfo checkMatmul(OpContext& ctx);
void lowerMatmul(Lowering& k, const Factors& factors);
std::vector<AttrSpec> denseSpecs();

TensorInfo checkPackedDense(OpContext& ctx);
void lowerPackedDense(Lowering& k, const Factors& factors);
std::vector<AttrSpec> packedDenseSpecs();

TensorInfo checkBatchMatmul(OpContext& ctx);
void lowerBatchMatmul(Lowering& k, const Factors& factors);
std::vector<AttrSpec> batchMatmulSpecs();

}  // namespace baton::ops
