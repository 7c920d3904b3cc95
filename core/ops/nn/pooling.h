// Pooling over a sliding window of any rank.
#pragma once

#include "core/ops/lowering.h"
#include "core/ops/nn/window.h"

namespace baton::ops {

/// The positions of an argument's spatial axes under the `layout` attribute, which must not split them.
std::vector<int> spatialAxes(OpContext& ctx, int arg, int rank);

/// A checked call. Its shapes and indices are those of the tensors as they are stored.
struct Pooling {
  Window window;
  std::vector<int> axes;
  Index taps;
  Index data;
  Index out;

  static Pooling check(OpContext& ctx, int dataArg = 0);

  /// One tap of the window of the result's element `at`, or `padding` if it lies outside the data.
  Scalar tap(const Buffer& input, const Index& at, const Index& offset, const Scalar& padding) const;
  /// The number that a window's sum is divided by.
  Scalar divisor(const Index& at, bool countPadding) const;
};

std::vector<AttrSpec> poolingSpecs(int rank, bool average);

}  // namespace baton::ops
