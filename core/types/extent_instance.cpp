#include "core/types/extent_instance.h"

#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/ir/type_extents.h"

namespace baton {
namespace {

ExtentSet namesOfParameters(Type function) {
  ExtentSet names;
  for (const Type param : function.params()) addNames(param, names);
  return names;
}

bool mentions(Type type, Extent pattern) {
  ExtentSet names;
  addNames(type, names);
  bool found = false;
  forEachName(pattern, [&](Extent name) { found |= names.contains(name); });
  return found;
}

/// The last parameter with a part that no positive sizes bring into its range.
std::optional<size_t> findUnfitArgument(Type function, const ExtentBindings& bindings) {
  for (const Extent pattern : bindings.solved()) {
    const Extent value = bindings.valueOf(pattern);
    const ExtentRange range = pattern.range();
    if (!isNonNegative(range.low - value - 1, Sizes::Positive) &&
        !isNonNegative(value - range.high - 1, Sizes::Positive))
      continue;
    for (size_t i = function.params().size(); i-- > 0;) {
      if (mentions(function.params()[i], pattern)) return i;
    }
  }
  return std::nullopt;
}

}  // namespace

ExtentInstance instantiateExtents(Type function, std::span<const Type> arguments, OtherNames others) {
  if (!hasNames(function)) return {function};
  std::vector<ExtentMatch> matches;
  for (size_t i = 0; i < std::min(arguments.size(), function.params().size()); ++i)
    matchExtents(function.params()[i], arguments[i], matches);
  const auto standsForItself = [](const ExtentMatch& match) {
    return match.pattern == match.value || match.pattern.isConstant() || match.pattern.isUnknown();
  };
  ExtentInstance instance{.isIdentity = std::all_of(matches.begin(), matches.end(), standsForItself)};

  ExtentBindings bindings;
  if (instance.isIdentity) {
    for (const ExtentMatch& match : matches)
      forEachName(match.pattern, [&](Extent name) { bindings.bind(name, name); });
  } else {
    bindings.learn(matches);
    instance.solvedFormulas = !bindings.solved().empty();
    instance.unfitArgument = findUnfitArgument(function, bindings);
  }

  const ExtentSet taken = namesOfParameters(function);
  int64_t anonymousCount = 0;
  for (const Extent name : outerNamesOf(function.result())) {
    if (!taken.contains(name) && !bindings.knows(name) && (others == OtherNames::Own || name.hasFreshName()))
      bindings.bind(name, Extent::anonymous(anonymousCount++));
  }
  ExtentSet kept;
  addNames(function.result(), kept);
  for (const Extent name : kept) {
    if (!taken.contains(name)) bindings.bind(name, name);
  }
  instance.function = mapOpenExtents(function, [&](Extent extent) { return bindings.valueOf(extent); });
  return instance;
}

bool takesNames(Type function) {
  return function.is(TypeKind::Function) &&
         std::any_of(function.params().begin(), function.params().end(), hasNames);
}

Type withoutOwnNames(Type function) {
  return withoutOwnNames(function, [](Extent /*name*/) { return false; });
}

Type withoutOwnNames(Type function, FunctionRef<bool(Extent name)> isCaptured) {
  if (!function.is(TypeKind::Function) || !hasNames(function.result())) return function;
  const ExtentSet taken = namesOfParameters(function);
  const std::vector<Extent> given = outerNamesOf(function.result());
  const ExtentSet own(given.begin(), given.end());
  return hideNames(function, [&](Extent name) {
    return own.contains(name) && !taken.contains(name) && !name.hasFreshName() && !isCaptured(name);
  });
}

}  // namespace baton
