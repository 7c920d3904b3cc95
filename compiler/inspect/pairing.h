// Finding the values of two programs that should hold the same numbers.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/inspect/layers.h"

namespace baton {

struct Pair {
  /// Activations of the first program and of the second.
  size_t a = 0;
  size_t b = 0;
  /// `span`, `name` or `structure`.
  std::string_view reason;
  /// The pairs of one layer share this number. The last of them is the layer's result.
  size_t layer = 0;
};

/// In the order of the second program. An activation may be in several pairs, or in none.
std::vector<Pair> pairActivations(const LayerGraph& a, const LayerGraph& b);

}  // namespace baton
