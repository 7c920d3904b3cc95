// Calls that give a result with open extents, and take all of those from their one argument. A kernel needs
// no shape as data for them, so they fuse as calls with fixed shapes do.
#pragma once

#include "core/ir/expr.h"

namespace baton::passes {

/// Whether two tensor types hold as many elements as each other, for all sizes.
bool haveEqualSizes(Type a, Type b);
/// `data` as a tensor of this type, by a `reshape` with codes; null if no codes say that.
Expr reshapeByCodes(const Expr& data, Type result);
/// `data` stretched to this type, by a `broadcast_to`; null if an axis stretches to an open extent.
Expr broadcastByFixedExtents(const Expr& data, Type result);

}  // namespace baton::passes
