#include "core/ir/type_extents.h"

namespace baton {

void forEachOpenExtent(Type type, FunctionRef<void(Extent)> visit) {
  if (type.isStatic()) return;
  for (const int64_t dim : type.shape()) {
    if (dim < 0) visit(Extent::ofDim(dim));
  }
  for (const Type part : type.parts()) forEachOpenExtent(part, visit);
}

Type mapOpenExtents(Type type, FunctionRef<Extent(Extent)> replace) {
  if (type.isStatic()) return type;
  if (!type.isTensor()) {
    std::vector<Type> parts = type.parts();
    for (Type& part : parts) part = mapOpenExtents(part, replace);
    return type.withParts(std::move(parts));
  }
  Shape shape = type.shape();
  for (int64_t& dim : shape) {
    if (dim >= 0) continue;
    const Extent extent = replace(Extent::ofDim(dim));
    dim = extent.constant() < 0 ? kAnyDim : extent.dim();
  }
  return shape == type.shape() ? type : Type::tensor(std::move(shape), type.dtype());
}

Type hideNames(Type type, FunctionRef<bool(Extent name)> isHidden) {
  return mapOpenExtents(type, [&](Extent extent) {
    bool hides = false;
    forEachName(extent, [&](Extent name) { hides = hides || isHidden(name); });
    return hides ? Extent::unknown() : extent;
  });
}

void addNames(Type type, ExtentSet& names) {
  forEachOpenExtent(type,
                    [&](Extent extent) { forEachName(extent, [&](Extent name) { names.insert(name); }); });
}

std::vector<Extent> outerNamesOf(Type type) {
  std::vector<ExtentMatch> matches;
  matchExtents(type, type, matches);
  std::vector<Extent> names;
  for (const ExtentMatch& match : matches)
    forEachName(match.pattern, [&](Extent name) { names.push_back(name); });
  return names;
}

bool hasNames(Type type) {
  bool found = false;
  forEachOpenExtent(type, [&](Extent extent) { found |= !extent.isUnknown(); });
  return found;
}

void matchExtents(Type pattern, Type value, std::vector<ExtentMatch>& matches) {
  if ((pattern.isStatic() && value.isStatic()) || pattern.kind() != value.kind() ||
      pattern.is(TypeKind::Function) || pattern.rank() != value.rank() ||
      pattern.parts().size() != value.parts().size()) {
    return;
  }
  for (int axis = 0; axis < pattern.rank(); ++axis) {
    const ExtentMatch match{extentAt(pattern, axis), extentAt(value, axis)};
    if (!match.pattern.isConstant() || !match.value.isConstant()) matches.push_back(match);
  }
  for (size_t i = 0; i < pattern.parts().size(); ++i)
    matchExtents(pattern.parts()[i], value.parts()[i], matches);
}

}  // namespace baton
