// Judging whether a convolution's weights suit Winograd's algorithm.
//
// The algorithm mixes all the inputs of a tile, and each output gets rounding errors from all of them. That
// goes unnoticed with trained weights. Designed filters are relied on for exact zeros, counts and signs.
#pragma once

#include <string>
#include <vector>

#include "core/ir/tensor.h"

namespace baton::schedule {

struct FilterVerdict {
  /// Why the weights must be applied directly; empty if they need not be.
  std::string objection;
  /// For each input channel, how much it contributes to the outputs, from 1 to 2^20.
  Tensor channelWeights;
};

/// `taps` is float32 with the axes (row, column, panel, input channel, filter of the panel).
FilterVerdict judgeFilters(const Tensor& taps);

}  // namespace baton::schedule
