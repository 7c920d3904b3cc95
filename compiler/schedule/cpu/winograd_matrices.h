// The transforms of Winograd's F(m, 3), which gives m outputs of a 3-tap filter from m + 2 products.
#pragma once

#include <vector>

namespace baton::schedule {

struct WinogradMatrices {
  using Matrix = std::vector<std::vector<double>>;
  /// For `outputs` from 2 to 5.
  explicit WinogradMatrices(int outputs);

  int outputs() const { return static_cast<int>(output.size()); }
  int points() const { return static_cast<int>(input.size()); }

  /// The result is `output * ((filter * g) . (input * d))`, with an elementwise product in the middle.
  Matrix input, filter, output;
};

}  // namespace baton::schedule
