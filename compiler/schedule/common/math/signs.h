// The sign bit of a float, which -0 and NaNs have too.
#pragma once

#include "core/loop/arithmetic.h"

namespace baton::schedule {

inline loop::Scalar hasSign(const loop::Scalar& x) {
  return bitcast(x.dtype().bits == 64 ? kInt64 : kInt32, x) < 0;
}

inline loop::Scalar withSignOf(const loop::Scalar& x, const loop::Scalar& magnitude) {
  return select(hasSign(x), -magnitude, magnitude);
}

}  // namespace baton::schedule
