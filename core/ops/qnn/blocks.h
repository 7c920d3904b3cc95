// The arithmetic of tensors that have a scale for each block of elements.
#pragma once

#include "core/loop/scalar.h"

namespace baton::ops {

/// One element of `qnn.block_dequantize`.
loop::Scalar dequantizedInBlock(const loop::Scalar& q, const loop::Scalar& scale, const loop::Scalar& zero);
/// The scale that `qnn.block_quantize` gives a block with this largest magnitude, and one of its elements.
loop::Scalar scaleOfBlock(const loop::Scalar& largest);
loop::Scalar quantizedInBlock(const loop::Scalar& real, const loop::Scalar& scale);

}  // namespace baton::ops
