// Finding the calls that only decode weights which are stored in few bits.
#pragma once

#include <span>

#include "core/ir/expr.h"
#include "core/support/pointer_map.h"

namespace baton {

/// A weight with fewer elements may be stored decoded, which costs a few kilobytes at most.
inline constexpr int64_t kLeastCodedElements = 4096;

/// The nodes that lead from a large constant of 8 or 16 bits, element by element, to a wider tensor that an
/// operator reads. The compiler does not fold them, and each kernel that reads one decodes for itself.
/// `nodes` are those of a typed function, each after its children.
PointerSet findDecodings(std::span<const ExprNode* const> nodes);

}  // namespace baton
