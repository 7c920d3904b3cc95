// Questions about extents. Each answer of "yes" is proved, and "no" means only that no proof was found.
#pragma once

#include <optional>

#include "core/ir/extent.h"

namespace baton {

bool isNonNegative(Extent extent, Sizes sizes = Sizes::Any);
bool isNonZero(Extent extent, Sizes sizes = Sizes::Any);
/// Whether both have the same value for all sizes from 0 up.
bool areEqual(Extent a, Extent b);

enum class Agreement : uint8_t {
  Equal,      ///< For all sizes from 0 up.
  Different,  ///< For all positive sizes; or, against the constant 0, for all sizes.
  Unknown,    ///< Left to run time.
};
Agreement compare(Extent a, Extent b);

/// A name, and the value that it must have.
struct Solution {
  Extent name;
  Extent value;
};
/// What makes `zero` 0, if that can be told by the value of one of its names.
std::optional<Solution> solveForName(Extent zero);

/// Whether `value` is 0 for all the sizes that make `zero` 0.
bool vanishesWith(Extent value, Extent zero);

/// What NumPy's broadcasting makes of two extents, given that they are equal or one of them is 1.
///
/// Where one is cut to the other's length, as an attention mask is, this is the longer one. That leaves out a
/// single case, an empty part beside a whole of 1, which the kernel's check of its result's type then
/// refuses.
Extent broadcastExtent(Extent a, Extent b);

}  // namespace baton
