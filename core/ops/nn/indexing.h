// Small helpers on indices and element types for the computations of neural-network operators.
#pragma once

#include <vector>

#include "core/ops/context.h"

namespace baton::ops {

// Argument-dependent lookup misses these for a braced list or a literal.
using loop::cast;
using loop::reduce;
using loop::sum;

inline Index joined(Index first, const Index& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The entries from `first` on, or `count` of them.
inline Index part(const Index& index, int first, int count = -1) {
  return {index.begin() + first, count < 0 ? index.end() : index.begin() + first + count};
}

inline Index replaced(Index index, int axis, const Scalar& value) {
  index.at(axis) = value;
  return index;
}

inline Index replaced(Index index, const std::vector<int>& axes, const Index& values) {
  for (size_t i = 0; i < axes.size(); ++i) index.at(axes[i]) = values[i];
  return index;
}

inline Index picked(const Index& index, const std::vector<int>& axes) {
  Index values;
  for (const int axis : axes) values.push_back(index.at(axis));
  return values;
}

/// The index with 0 on each of `axes`.
inline Index zeroed(const Index& index, const std::vector<int>& axes) {
  return replaced(index, axes, Index(axes.size(), Scalar(0)));
}

/// The type that a chain of float arithmetic on this type is done in.
inline DType realType(DType dtype) { return dtype == kFloat64 ? kFloat64 : kFloat32; }

/// The type that sums of products are kept in, for a result of this type.
inline DType sumType(DType dtype) { return dtype.isFloat() ? realType(dtype) : dtype; }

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
