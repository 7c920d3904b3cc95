#include "core/analysis/value_summary.h"

#include <algorithm>
#include <cmath>

namespace baton {

void ValueSummary::add(const Tensor& value) {
  ++rounds;
  // In slices, since a copy of a large tensor as doubles would take several times its memory.
  constexpr int64_t kSlice = 1 << 14;
  const Tensor flat = value.reshaped({value.size()});
  for (int64_t first = 0; first < flat.size(); first += kSlice) {
    for (const double element : flat.sliced(0, first, std::min(kSlice, flat.size() - first)).reals()) {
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
}

}  // namespace baton
