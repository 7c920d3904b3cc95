// Shorter spellings of the sums that padding and rolling give, which the canonical form does not find.
#pragma once

#include "core/ir/extent.h"

namespace baton {

/// An equal extent in which terms cancel where they can: `n + (4 - n % 4) % 4` is `4 * ((n + 3) / 4)`, and
/// `min(n, 2) + max(n - 2, 0)` is `n`.
Extent withTermsCancelled(Extent extent);

}  // namespace baton
