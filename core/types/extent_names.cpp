#include "core/types/extent_names.h"

#include <algorithm>
#include <unordered_map>

#include "core/ir/traverse.h"

namespace baton {
namespace {

int64_t firstUnusedNumber(const Module& module) {
  int64_t first = 0;
  const auto note = [&](Type type) {
    if (type) forEachOpenExtent(type, [&](Extent extent) { first = std::max(first, extent.freshLimit()); });
  };
  Exprs functions;
  for (const GlobalDef& global : module.globals()) functions.push_back(global.function);
  Type previous;
  for (const ExprNode* node : postOrder(functions, [](const ExprNode&) { return true; })) {
    // Every `let` of a chain has the type of its result, which may be a wide tuple.
    if (node->type() != previous) note(previous = node->type());
    if (const Var* var = node->tryAs<Var>()) note(var->annotation);
    if (const Function* function = node->tryAs<Function>()) note(function->resultAnnotation);
  }
  return first;
}

}  // namespace

void ExtentNames::declare(Type type) {
  forEachOpenExtent(type, [&](Extent extent) {
    forEachName(extent, [&](Extent name) {
      if (declared_.insert(name).second) order_.push_back(name);
    });
  });
}

void ExtentNames::leave(size_t depth) {
  for (; order_.size() > depth; order_.pop_back()) declared_.erase(order_.back());
}

Extent ExtentNames::freshName() {
  if (!module_) return unusedFreshName();
  if (!nextNumber_) nextNumber_ = firstUnusedNumber(*module_);
  for (;;) {
    const Extent name = Extent::fresh((*nextNumber_)++);
    if (madeUp_.insert(name).second) return name;
  }
}

Type ExtentNames::nameAnonymous(Type type, FunctionRef<Type()> commented) {
  bool hasAnonymous = false;
  forEachOpenExtent(type, [&](Extent extent) { hasAnonymous |= extent.hasAnonymousName(); });
  if (!hasAnonymous) return type;

  std::unordered_map<Extent, Extent> chosen;
  std::vector<ExtentMatch> suggestions;
  if (const Type comment = module_ ? commented() : Type()) matchExtents(type, comment, suggestions);
  for (const auto& [anonymous, name] : suggestions) {
    const bool isWanted = anonymous.isName() && anonymous.hasAnonymousName() && !chosen.contains(anonymous);
    if (isWanted && name.isName() && name.hasFreshName() && !isDeclared(name) && madeUp_.insert(name).second)
      chosen[anonymous] = name;
  }
  return mapOpenExtents(type, [&](Extent extent) {
    return substitute(extent, [&](Extent name) {
      if (!name.hasAnonymousName()) return name;
      const auto [entry, isNew] = chosen.try_emplace(name);
      return isNew ? entry->second = freshName() : entry->second;
    });
  });
}

Type ExtentNames::nameUnknowns(Type type) {
  if (type.isTensor())
    return mapOpenExtents(type, [&](Extent extent) { return extent.isUnknown() ? freshName() : extent; });
  if (!type.isTuple() || type.isStatic()) return type;
  std::vector<Type> fields = type.parts();
  for (Type& field : fields) field = nameUnknowns(field);
  return type.withParts(std::move(fields));
}

Type hideAnonymousNames(Type type) {
  return mapOpenExtents(type,
                        [](Extent extent) { return extent.hasAnonymousName() ? Extent::unknown() : extent; });
}

}  // namespace baton
