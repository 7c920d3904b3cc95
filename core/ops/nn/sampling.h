// Reading an image between its pixels.
#pragma once

#include <vector>

#include "core/ops/context.h"

namespace baton::ops {

/// The pixels on one axis that a sample is made from, which may lie outside the image, and their weights.
struct Taps {
  Index positions;
  std::vector<Scalar> weights;

  /// One pixel, at a coordinate that is a whole number.
  static Taps single(const Scalar& coordinate);
  static Taps linear(const Scalar& coordinate);
  /// Keys' cubic convolution.
  static Taps cubic(const Scalar& coordinate, double alpha);

  /// With each position outside the image moved to its edge.
  Taps clamped(const Scalar& extent) const;
};

/// Visits every combination of one tap from each axis, with the product of their weights.
void forEachTap(const std::vector<Taps>& axes,
                FunctionRef<void(const Index& tap, const Scalar& weight)> visit);
/// The weighted sum of `pixel` over those.
Scalar interpolate(const std::vector<Taps>& axes, loop::IndexFn pixel);

}  // namespace baton::ops
