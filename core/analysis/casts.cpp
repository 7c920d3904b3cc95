#include "core/analysis/casts.h"

#include <cmath>

namespace baton {
namespace {

/// The binary digits that a type has for a value's magnitude.
int digitsOf(DType dtype) {
  if (dtype.isBool()) return 1;
  if (dtype.isInteger()) return dtype.bits - dtype.isSigned();
  return dtype == kFloat64 ? 53 : dtype == kFloat32 ? 24 : dtype == kFloat16 ? 11 : 8;
}

}  // namespace

NumberRange rangeOf(DType dtype) {
  const double count = std::ldexp(1, digitsOf(dtype));
  return {dtype.isSigned() ? -count : 0, count - 1};
}

bool isLosslessCast(DType from, DType to) {
  if (from == to) return true;
  if (!from.isComputable() || !to.isComputable() || to.isBool()) return false;
  if (from.isFloat()) return to.isFloat() && to.bits > from.bits;
  return digitsOf(to) >= digitsOf(from) && !(from.isSigned() && to.isUnsigned());
}

}  // namespace baton
