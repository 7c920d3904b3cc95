#include "lsp/documents/measurements.h"

#include <algorithm>

namespace baton::lsp {

std::vector<LineTime> Measurements::lineTimes() const {
  std::vector<LineTime> times;
  for (const auto& [line, kernel] : kernels) {
    if (line != kernel.mainLine) continue;
    if (times.empty() || times.back().line != line) times.push_back({.line = line});
    times.back().milliseconds += kernel.milliseconds;
    times.back().share += kernel.share;
    times.back().kernels.push_back(kernel.name);
  }
  std::stable_sort(times.begin(), times.end(),
                   [](const LineTime& a, const LineTime& b) { return a.milliseconds > b.milliseconds; });
  return times;
}

}  // namespace baton::lsp
