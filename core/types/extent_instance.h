// Giving the names in a function's type their values at one call.
#pragma once

#include <optional>
#include <span>

#include "core/ir/extent.h"
#include "core/ir/type.h"

namespace baton {

/// What a name means that a function's result has and its parameters lack. A fresh name always differs from
/// call to call.
enum class OtherNames : uint8_t {
  Captured,  ///< It belongs to the function around this one.
  Own,       ///< It differs from call to call.
};

struct ExtentInstance {
  /// Has `?` for what the arguments do not tell, and an anonymous name for each that differs from call to
  /// call.
  Type function;
  /// Every name of the parameters stands for itself.
  bool isIdentity = true;
  /// A name's value had to be worked out from a formula.
  bool solvedFormulas = false;
  /// An argument that no value of the names fits, as 2 does not fit `n + 3`.
  std::optional<size_t> unfitArgument;
};

ExtentInstance instantiateExtents(Type function, std::span<const Type> arguments, OtherNames others);

/// Whether this is a function type with names in its parameters.
bool takesNames(Type function);
/// A function's type as that of a value, whose callers cannot tell what it captured: `?` for each written
/// name that only its result has, and that is not captured.
Type withoutOwnNames(Type function, FunctionRef<bool(Extent name)> isCaptured);
/// The same for a global, which captures nothing.
Type withoutOwnNames(Type function);

}  // namespace baton
