// Holes, and making two types agree by filling them.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/ir/type.h"

namespace baton {

/// The type with each of the named type variables replaced.
Type substituteVariables(Type type, std::span<const Symbol> names, std::span<const Type> replacements);

/// What a hole keeps of the extents that fill it. It has `?` for the others.
enum class KeptExtents : uint8_t { All, WrittenNames, Constants };
Type keepingOnly(Type type, KeptExtents kept);

class Unifier {
 public:
  Type freshHole();
  /// Makes the open holes within the type keep no more than this. It is for a type that must also suit values
  /// which inference has not seen yet.
  void loosen(Type type, KeptExtents kept);
  std::vector<Type> freshHoles(size_t count);

  /// The type with every filled hole replaced. One that grows past the limits becomes unknown.
  Type resolve(Type type) { return type.contains(TypeKind::Hole) ? resolveOpen(type) : type; }
  /// Whether that has happened since the last call.
  bool takeOverflow() { return std::exchange(overflowed_, false); }

  /// The same for the outermost level alone: the parts may still be holes that are filled.
  Type follow(Type type);

  /// Makes both types agree, and gives the one that covers both: `?` where their extents may differ. None if
  /// they conflict, which extents do only if both are constants. A generic function agrees with its
  /// instances.
  Type unify(Type a, Type b) { return a == b ? a : unify(a, b, 0); }

  /// A generic function's type with fresh holes for its parameters. Until `fixHoles`, these widen to cover
  /// all that they meet, so that `Cons(%fixed, %list)` keeps the `?` of the list's elements.
  Type instantiateWidening(Type function);
  void fixHoles() { firstWidening_ = kNever; }

  /// Lets the holes within the type stay open without an error; `closeExcused` makes them unknown.
  void excuse(Type type);
  void closeExcused();
  /// Makes the open holes within the type unknown.
  void close(Type type);

  /// Has `takeWoken` give `waiter` once a hole within the type is filled.
  void watch(Type type, uint32_t waiter);
  std::vector<uint32_t> takeWoken() { return std::exchange(woken_, {}); }
  bool hasWoken() const { return !woken_.empty(); }

 private:
  static constexpr uint32_t kNever = ~0U;

  struct Hole {
    Type filling;
    std::vector<uint32_t> waiters;
    KeptExtents kept = KeptExtents::All;
  };

  Type resolveOpen(Type type);
  Type resolveHoles(Type type, uint32_t depth);
  Type unify(Type a, Type b, uint32_t depth);
  Type unifyParts(Type a, Type b, uint32_t depth);
  Type instantiate(Type function);
  Type fill(Type hole, Type filling);

  std::vector<Hole> holes_;
  std::vector<uint32_t> woken_;
  std::vector<Type> excused_;
  /// What `resolveOpen` was last asked and what it gave, until a hole changes.
  std::pair<Type, Type> lastResolved_;
  uint32_t firstWidening_ = kNever;
  bool overflowed_ = false;
};

}  // namespace baton
