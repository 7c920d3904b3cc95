// Telling the edges of a padded or clamped access from its interior, where no bound need be tested.
#pragma once

#include "compiler/schedule/common/nest.h"

namespace baton::schedule {

/// Whether some index is compared or clamped along the axis.
bool hasEdges(const Scalar& value, const Scalar& axis);

struct Interior {
  /// Whether the points lie clear of the edges.
  Scalar condition;
  /// What the value comes to if they do.
  Scalar value;
};

/// For `count` points from `first` on along one of a nest's axes. With a constant extent the simplifier finds
/// the same from the range of `first`, but it cannot relate open extents to each other.
Interior interiorOf(const Scalar& value, const Axes& nestAxes, const Axis& along, const Scalar& first,
                    int64_t count, loop::Simplifier& simplifier);

}  // namespace baton::schedule
