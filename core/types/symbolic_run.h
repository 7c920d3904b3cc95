// Running an operator's computation on small tensors whose elements may be symbolic.
#pragma once

#include "core/types/followed_values.h"

namespace baton {

/// The elements of each tensor of the result, depth first; none if the computation's course depends on what
/// is not known, or it fails. An argument's value is null if nothing is known of it.
std::vector<loop::Index> runSymbolically(const OpDef& op, const Attrs& attrs, std::span<const Type> types,
                                         std::span<const FollowedValue* const> values);

}  // namespace baton
