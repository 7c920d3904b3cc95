#include "compiler/schedule/cpu/winograd_matrices.h"

#include <cmath>

namespace baton::schedule {

// Toom and Cook's construction: evaluate at these points and at infinity, multiply, and interpolate.
WinogradMatrices::WinogradMatrices(int outputs) : output(outputs) {
  constexpr double kPoints[] = {0, 1, -1, 2, -0.5, -2};
  const int finite = outputs + 1;
  for (int j = 0; j <= finite; ++j) {
    std::vector<double> vanishing(finite + 1, 0.0);
    vanishing[0] = 1;
    double scale = 1;
    for (int other = 0; other < finite; ++other) {
      if (other == j) continue;
      for (int power = finite; power >= 0; --power)
        vanishing[power] = (power ? vanishing[power - 1] : 0) - kPoints[other] * vanishing[power];
      if (j < finite) scale *= kPoints[j] - kPoints[other];
    }
    input.push_back(vanishing);
    const auto powerAt = [&](int power, int highest) {
      return j < finite ? std::pow(kPoints[j], power) : power == highest;
    };
    filter.push_back({powerAt(0, 2) / scale, powerAt(1, 2) / scale, powerAt(2, 2) / scale});
    for (int i = 0; i < outputs; ++i) output[i].push_back(powerAt(i, outputs - 1));
  }
}

}  // namespace baton::schedule
