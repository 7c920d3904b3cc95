#include "core/analysis/value_summary.h"

#include <algorithm>
#include <cmath>

namespace baton {

void ValueSummary::add(const Tensor& value) {
  ++rounds;
  for (const double element : value.reals()) {
    if (!std::isfinite(element)) {
      ++(std::isnan(element) ? nans : infinities);
      continue;
    }
    least = std::min(least, element);
    greatest = std::max(greatest, element);
    total += element;
    ++finite;
  }
}

}  // namespace baton
