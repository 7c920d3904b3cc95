// The numbers that an element type can hold, and which conversions lose none of them.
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
/// Whether `to` holds every value of `from` exactly.
bool isLosslessCast(DType from, DType to);

}  // namespace baton
