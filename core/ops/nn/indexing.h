// Small helpers on indices and element types for the computations of neural-network operators.
#pragma once

#include <vector>

#include "core/ops/tensor/common.h"

namespace baton::ops {

// Argument-dependent lookup misses these for a braced list or a literal.
using loop::cast;
using loop::reduce;
using loop::sum;

inline Index withEntries(Index index, const std::vector<int>& axes, const Index& values) {
  for (size_t i = 0; i < axes.size(); ++i) index.at(axes[i]) = values[i];
  return index;
}

inline Index picked(const Index& index, const std::vector<int>& axes) {
  Index values;
  for (const int axis : axes) values.push_back(index.at(axis));
  return values;
}

/// The most negative finite value.
inline Scalar lowestFinite(DType dtype) {
  if (!dtype.isFloat()) return loop::lowest(dtype);
  return Scalar::ofReal(dtype, dtype == kFloat16    ? -0x1.ffcp15
                               : dtype == kBFloat16 ? -0x1.fep127
                               : dtype == kFloat32  ? -0x1.fffffep127
                                                    : -0x1.fffffffffffffp1023);
}

/// One channel's entry of a buffer that holds either a value for each channel or a single one for all.
inline Scalar perChannel(const Buffer& values, const Scalar& channel) {
  return values.size().is(1) ? values(0) : values.broadcastAt({channel});
}

}  // namespace baton::ops
