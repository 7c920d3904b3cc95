// The order in which to contract the operands of an `einsum`, two at a time.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <vector>

namespace baton::ops {

/// The axes of a tensor, by their labels in an `Equation`.
using Labels = std::set<int>;

/// The operands are numbered from 0, and the result of each step takes the next number.
struct ContractionStep {
  size_t left;
  size_t right;
  /// The labels that the result or a later step still needs. The others are summed over.
  Labels kept;
};

/// One step fewer than there are operands. For up to eight operands the order takes the fewest
/// multiplications; for more it is chosen greedily.
std::vector<ContractionStep> orderContractions(const std::vector<Labels>& operands, const Labels& result,
                                               const std::map<int, double>& extents);

}  // namespace baton::ops
