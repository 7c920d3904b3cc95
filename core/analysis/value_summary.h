// The range and the mean of tensors' elements.
#pragma once

#include <limits>

#include "core/ir/tensor.h"

namespace baton {

/// Over every tensor that was added, each a round. The range and the mean are those of the finite elements.
struct ValueSummary {
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
  double total = 0;
  int64_t finite = 0;
  int64_t nans = 0;
  int64_t infinities = 0;
  int64_t rounds = 0;

  void add(const Tensor& value);
  double mean() const { return total / static_cast<double>(finite); }
};

}  // namespace baton
