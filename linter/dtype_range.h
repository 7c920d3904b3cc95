// The numbers that a dtype can hold.
#pragma once

#include "core/ir/dtype.h"

namespace baton {

struct NumberRange {
  double low;
  double high;

  bool contains(NumberRange other) const { return low <= other.low && other.high <= high; }
  double magnitude() const { return -low > high ? -low : high; }
};

/// For integers and bool.
NumberRange rangeOf(DType dtype);
/// Whether every value of `from` survives a cast to `to`.
bool castIsExact(DType from, DType to);

}  // namespace baton
