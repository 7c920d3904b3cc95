// Where printed text needs a `ty=` comment to check as the module did.
#pragma once

#include "core/ir/module.h"
#include "core/support/pointer_map.h"

namespace baton {

/// The nodes whose types the checker would take from their comments: constants without values, and calls that
/// it cannot type. Without `withMetadata`, only scalars have values.
PointerSet nodesNeedingTypes(std::span<const ExprNode* const> nodes, const Module& module, bool withMetadata);

}  // namespace baton
