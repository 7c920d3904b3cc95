#include "linter/dtype_range.h"

#include <cmath>

namespace baton {
namespace {

int significantBits(DType dtype) {
  return dtype == kBFloat16 ? 8 : dtype == kFloat16 ? 11 : dtype == kFloat32 ? 24 : 53;
}

}  // namespace

NumberRange rangeOf(DType dtype) {
  if (dtype.isBool()) return {0, 1};
  const double count = std::ldexp(1, dtype.bits);
  return dtype.isSigned() ? NumberRange{-count / 2, count / 2 - 1} : NumberRange{0, count - 1};
}

bool castIsExact(DType from, DType to) {
  if (from == to) return true;
  if (!from.isComputable() || !to.isComputable()) return false;
  if (from.isFloat()) return to.isFloat() && to.bits > from.bits;
  if (to.isFloat()) return rangeOf(from).magnitude() <= std::ldexp(1, significantBits(to));
  return rangeOf(to).contains(rangeOf(from));
}

}  // namespace baton
