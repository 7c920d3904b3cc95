// The discrete Fourier transform inside a kernel.
#pragma once

#include <functional>

#include "core/ops/lowering.h"

namespace baton::ops {

struct Complex {
  Scalar re;
  Scalar im;

  /// The real part for 0, and the imaginary one for 1.
  Scalar part(const Scalar& which) const { return select(which == 0, re, im); }
  /// Exchanging the parts before and after a transform makes it the inverse one, without the division.
  Complex exchanged() const { return {im, re}; }
};

/// Sequences of one length that stand side by side, each in a column.
struct Sequences {
  Scalar length;
  Scalar columns;
  /// float32 or float64, which both parts of each element have.
  DType real;
  std::function<Complex(const Scalar& position, const Scalar& column)> at;
};

/// The transform of each column. It takes O(n log n) time if the length is a constant, and else O(n^2).
Sequences fourierTransform(loop::Builder& k, const Sequences& signal);

}  // namespace baton::ops
