// Pieces that several tensor operators share: editing indices, and reading shapes and positions.
#pragma once

#include "core/ops/attributes.h"
#include "core/ops/lowering.h"
#include "core/ops/registry.h"

namespace baton::ops {

inline const ArgSpec kAnyTensor{"data", "Tensor of any shape."};

/// The entries from `begin` up to, but not including, `end`.
Index entries(const Index& index, size_t begin, size_t end);
inline Index entriesFrom(const Index& index, size_t begin) { return entries(index, begin, index.size()); }
Index concatenated(Index front, const Index& back);
Index withEntry(Index index, size_t axis, const Scalar& value);
Index withInserted(Index index, size_t axis, const Scalar& value, size_t count = 1);
Index withoutEntry(Index index, size_t axis);
/// The entry at a position that may be known only at run time; 0 if there is none.
Scalar entryAt(const Index& index, const Scalar& position);

/// A position in which negative values count from the end.
inline Scalar fromEnd(const Scalar& position, const Scalar& extent) {
  return select(position < 0, position + extent, position);
}
/// A position that the program computed, as one that is safe to use on an axis that is not empty. Negative
/// values count from the end, and one that is out of range is a run-time error.
Scalar checkedPosition(const Lowering& k, const Scalar& position, const Scalar& extent);
/// Requires that there is something to pick from, unless `picks` is 0.
void requirePickable(OpContext& ctx, const Scalar& extent, const Scalar& picks);

/// The type that a calculation of several steps is done in, so that it is rounded only once.
DType workingFloat(DType dtype);
inline Scalar widened(const Scalar& value) { return cast(workingFloat(value.dtype()), value); }
/// The type that sums of products are kept in, for a result of this type.
inline DType sumType(DType dtype) { return dtype.isFloat() ? workingFloat(dtype) : dtype; }

/// Defines the next result as the elements of `source` at the same indices.
Buffer defineCopy(Lowering& k, const Buffer& source);

/// The shape that an attribute lists; no extent may be negative.
Index shapeAttr(OpContext& ctx, std::string_view attr);
/// The length of a vector argument, which must be known because it decides a rank. A scalar has 0.
int knownLength(OpContext& ctx, int arg);
/// The elements of such a vector as int64. Relay lets them be floats.
Index integerValues(OpContext& ctx, int arg);
/// The only element of an argument.
Scalar soleValue(OpContext& ctx, int arg);
/// Requires that an argument of shape `from` stretches to `to` without changing it.
void requireBroadcastsTo(OpContext& ctx, const Index& from, const Index& to, const Blame& blame);
/// The fields of a tuple argument, which must not be empty and must share a dtype.
std::vector<TensorInfo> sameTypedFields(OpContext& ctx, int arg);

/// The relation of an operator whose result has the type of its first argument, a tensor.
void relateSameTensor(OpContext& ctx);
/// The same operator under a name that an earlier TVM printed.
OpDef formerName(OpDef op, std::string_view name, std::string_view doc);

}  // namespace baton::ops
