// The extents within types.
#pragma once

#include <unordered_set>

#include "core/ir/extent_bindings.h"
#include "core/ir/type.h"

namespace baton {

using ExtentSet = std::unordered_set<Extent>;

inline Extent extentAt(Type tensor, int axis) { return Extent::ofDim(tensor.shape().at(axis)); }

/// Visits each extent that is not a constant, in the order in which the type is written.
void forEachOpenExtent(Type type, FunctionRef<void(Extent)> visit);
/// Replaces each extent that is not a constant. A negative replacement becomes `?`.
Type mapOpenExtents(Type type, FunctionRef<Extent(Extent)> replace);
/// The type with `?` for each extent that holds a name for which `isHidden` is true.
Type hideNames(Type type, FunctionRef<bool(Extent name)> isHidden);

void addNames(Type type, ExtentSet& names);
/// The names outside function types, whose names may be their own; in order, and with repeats.
std::vector<Extent> outerNamesOf(Type type);
bool hasNames(Type type);

/// Pairs the extents of two types, wherever the types have the same form and not both extents are constants.
/// Function types are left out, since the names in them are their own.
void matchExtents(Type pattern, Type value, std::vector<ExtentMatch>& matches);

}  // namespace baton
