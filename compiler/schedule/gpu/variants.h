// Open extents. A nest is scheduled a few times over, each time for a range of sizes, and the host launches
// only the variant that suits a call.
#pragma once

#include <functional>

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

struct Variant {
  /// On the kernel's extents.
  Scalar condition;
  /// For remarks, as in "up to 64 rows".
  std::string sizes;
  /// Builds the launches.
  std::function<void()> schedule;
};

/// Has each call run the first variant whose condition holds. The last must suit all sizes, since it also
/// stands in for those whose conditions the host cannot work out. Fixed sizes leave just one variant.
void scheduleVariants(Grid& grid, std::span<const Variant> variants);

/// Moves the temporaries of variants to the top of the kernel, where the host allocates them. Each is empty
/// unless its variant runs.
Block withTemporariesHoisted(const Block& block);

// A variant learns what its condition guarantees from a formula that equals an extent there, and whose form
// shows the simplifier its range or its factors.

/// Whether `withMultiple` is likely to turn accesses along an axis of this open extent into aligned vectors.
bool canAlign(Grid& grid, const Scalar& extent);
/// The nest, for sizes at which the extent is a multiple of the factor.
Nest withMultiple(Grid& grid, const Nest& nest, const Scalar& extent, int64_t factor);
/// The nest, for sizes at which the extent lies in the range.
Nest withBounds(Grid& grid, const Nest& nest, const Scalar& extent, loop::Interval range);

}  // namespace baton::gpu
