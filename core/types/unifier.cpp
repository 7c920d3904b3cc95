#include "core/types/unifier.h"

#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/support/function_ref.h"
#include "core/support/strings.h"
#include "core/types/extent_instance.h"
#include "core/types/extent_names.h"
#include "core/types/limits.h"

namespace baton {
namespace {

void forEachHole(Type type, FunctionRef<void(Type)> visit) {
  if (type.is(TypeKind::Hole)) return visit(type);
  for (const Type part : type.parts()) {
    if (part.contains(TypeKind::Hole)) forEachHole(part, visit);
  }
}

Type unifyTensors(Type a, Type b) {
  if (a.dtype() != b.dtype() || a.rank() != b.rank()) return {};
  Shape shape = a.shape();
  for (int axis = 0; axis < a.rank(); ++axis) {
    const int64_t x = shape[axis], y = b.shape()[axis];
    if (x == y) continue;
    if (x >= 0 && y >= 0) return {};
    if (!areEqual(Extent::ofDim(x), Extent::ofDim(y))) shape[axis] = kAnyDim;
  }
  return Type::tensor(std::move(shape), a.dtype());
}

Type withTypeParams(Type function, std::vector<Symbol> typeParams) {
  return Type::function({function.params().begin(), function.params().end()}, function.result(),
                        std::move(typeParams));
}

bool mentions(Type type, Symbol variable) {
  if (!type.contains(TypeKind::Variable)) return false;
  return (type.is(TypeKind::Variable) && type.name() == variable) ||
         std::any_of(type.parts().begin(), type.parts().end(),
                     [&](Type part) { return mentions(part, variable); });
}

/// Renames each parameter of a generic function type that could capture a variable in the replacements. A
/// hole may yet be filled with any of them.
Type withoutCaptures(Type function, std::span<const Type> replacements) {
  const auto isTaken = [&](Symbol name) {
    return std::any_of(replacements.begin(), replacements.end(),
                       [&](Type type) { return mentions(type, name); });
  };
  const bool isOpen = std::any_of(replacements.begin(), replacements.end(),
                                  [](Type type) { return type.contains(TypeKind::Hole); });
  std::vector<Symbol> names = function.typeParams();
  std::vector<Type> variables;
  for (Symbol& name : names) {
    const Symbol old = name;
    const auto isUnfit = [&] {
      return name == old ? isOpen || isTaken(name) : isTaken(name) || mentions(function, name);
    };
    for (int suffix = 1; isUnfit(); ++suffix) name = strFormat("{}_{}", old, suffix);
    variables.push_back(Type::variable(name));
  }
  return withTypeParams(substituteVariables(withTypeParams(function, {}), function.typeParams(), variables),
                        std::move(names));
}

}  // namespace

Type substituteVariables(Type type, std::span<const Symbol> names, std::span<const Type> replacements) {
  if (!type.contains(TypeKind::Variable)) return type;
  if (type.is(TypeKind::Variable)) {
    const auto found = std::find(names.begin(), names.end(), type.name());
    return found == names.end() ? type : replacements[found - names.begin()];
  }
  std::vector<Symbol> visible;
  if (!type.typeParams().empty()) {
    visible.assign(names.begin(), names.end());
    for (const Symbol hidden : type.typeParams())
      std::replace(visible.begin(), visible.end(), hidden, Symbol());
    names = visible;
    if (std::any_of(names.begin(), names.end(), [&](Symbol name) { return mentions(type, name); }))
      type = withoutCaptures(type, replacements);
  }
  std::vector<Type> parts = type.parts();
  for (Type& part : parts) part = substituteVariables(part, names, replacements);
  return type.withParts(std::move(parts));
}

Type keepingOnly(Type type, KeptExtents kept) {
  if (kept == KeptExtents::All) return type;
  return mapOpenExtents(type, [&](Extent extent) {
    const bool isKept = kept == KeptExtents::WrittenNames && extent.isName() && !extent.hasFreshName();
    return isKept ? extent : Extent::unknown();
  });
}

void Unifier::loosen(Type type, KeptExtents kept) {
  if (kept == KeptExtents::All) return;
  forEachHole(resolve(type), [&](Type hole) {
    KeptExtents& own = holes_[hole.holeNumber()].kept;
    own = std::max(own, kept);
  });
}

Type Unifier::freshHole() {
  holes_.emplace_back();
  return Type::hole(holes_.size() - 1);
}

std::vector<Type> Unifier::freshHoles(size_t count) {
  std::vector<Type> holes(count);
  for (Type& hole : holes) hole = freshHole();
  return holes;
}

Type Unifier::follow(Type type) {
  Type end = type;
  while (end.is(TypeKind::Hole) && holes_[end.holeNumber()].filling) end = holes_[end.holeNumber()].filling;
  // A hole that may still widen has to stay on the path.
  while (type != end && firstWidening_ == kNever)
    type = std::exchange(holes_[type.holeNumber()].filling, end);
  return end;
}

/// Every `let` of a chain has the type of its result, which may be a wide tuple.
Type Unifier::resolveOpen(Type type) {
  if (type != lastResolved_.first) lastResolved_ = {type, resolveHoles(type, 0)};
  return lastResolved_.second;
}

Type Unifier::resolveHoles(Type type, uint32_t depth) {
  Type resolved = follow(type);
  if (!resolved.contains(TypeKind::Hole) || resolved.is(TypeKind::Hole)) return resolved;
  if (depth <= kMaxTypeDepth) {
    std::vector<Type> parts = resolved.parts();
    for (Type& part : parts) part = resolveHoles(part, depth + 1);
    resolved = resolved.withParts(std::move(parts));
  }
  if (depth > kMaxTypeDepth || isTooLarge(resolved)) {
    overflowed_ = true;
    resolved = Type::unknown();
  }
  if (type.is(TypeKind::Hole)) holes_[type.holeNumber()].filling = resolved;
  return resolved;
}

Type Unifier::fill(Type hole, Type filling) {
  filling = resolve(filling);
  bool occurs = false;
  forEachHole(filling, [&](Type inner) { occurs |= inner == hole; });
  if (occurs) return {};
  Hole& entry = holes_[hole.holeNumber()];
  loosen(filling, entry.kept);
  entry.filling = filling = keepingOnly(filling, entry.kept);
  lastResolved_ = {Type(), Type()};
  woken_.insert(woken_.end(), entry.waiters.begin(), entry.waiters.end());
  entry.waiters = {};
  return filling;
}

Type Unifier::unify(Type a, Type b, uint32_t depth) {
  if (a.is(TypeKind::Hole) && a.holeNumber() >= firstWidening_ && follow(a) != a) {
    const Type wider = unify(follow(a), b, depth);
    if (wider && !wider.is(TypeKind::Hole)) holes_[a.holeNumber()].filling = wider;
    lastResolved_ = {Type(), Type()};
    return wider;
  }
  a = follow(a);
  b = follow(b);
  if (a == b) return a;
  if (depth > kMaxTypeDepth) {
    overflowed_ = true;
    return Type::unknown();
  }
  if (a.is(TypeKind::Unknown) || b.is(TypeKind::Unknown)) {
    const Type other = a.is(TypeKind::Unknown) ? b : a;
    excuse(other);
    return other;
  }
  if (a.is(TypeKind::Hole)) return fill(a, b);
  if (b.is(TypeKind::Hole)) return fill(b, a);
  if (a.kind() != b.kind() || a.name() != b.name() || a.parts().size() != b.parts().size()) return {};
  return a.isTensor() ? unifyTensors(a, b) : unifyParts(a, b, depth);
}

Type Unifier::unifyParts(Type a, Type b, uint32_t depth) {
  if (a.typeParams().size() != b.typeParams().size()) {
    a = instantiate(a);
    b = instantiate(b);
  } else if (a.typeParams() != b.typeParams()) {
    std::vector<Type> renamed;
    for (const Symbol name : a.typeParams()) renamed.push_back(Type::variable(name));
    b = substituteVariables(withTypeParams(resolve(b), {}), b.typeParams(), renamed);
  }
  if (a.parts().size() != b.parts().size()) return {};
  // The names in the parameters of `b` are its own, so they take the values that `a` would be called with.
  if (a.is(TypeKind::Function) && !b.isStatic())
    b = hideAnonymousNames(
        instantiateExtents(resolve(b), resolve(a).params(), OtherNames::Captured).function);
  std::vector<Type> parts = a.parts();
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = unify(parts[i], b.parts()[i], depth + 1);
    if (!parts[i]) return {};
  }
  return a.withParts(std::move(parts));
}

Type Unifier::instantiate(Type function) {
  if (function.typeParams().empty()) return function;
  const std::vector<Type> holes = freshHoles(function.typeParams().size());
  return substituteVariables(resolve(withTypeParams(function, {})), function.typeParams(), holes);
}

Type Unifier::instantiateWidening(Type function) {
  firstWidening_ = holes_.size();
  return instantiate(function);
}

void Unifier::excuse(Type type) {
  if (type.contains(TypeKind::Hole)) excused_.push_back(type);
}

void Unifier::closeExcused() {
  for (const Type type : std::exchange(excused_, {})) close(type);
}

void Unifier::close(Type type) {
  forEachHole(resolve(type), [&](Type hole) { fill(hole, Type::unknown()); });
}

void Unifier::watch(Type type, uint32_t waiter) {
  forEachHole(resolve(type), [&](Type hole) { holes_[hole.holeNumber()].waiters.push_back(waiter); });
}

}  // namespace baton
