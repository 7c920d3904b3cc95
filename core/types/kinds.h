// Whether written types are well formed.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/ir/module.h"

namespace baton {

struct KindError {
  /// The diagnostic's code.
  std::string code;
  std::string message;
};

/// What is wrong with the type, if anything: a data type that is undefined or has the wrong number of
/// arguments, a type variable that is not in `scope`, or a size past the limits.
std::optional<KindError> checkKind(Type type, const Module& module = {}, std::span<const Symbol> scope = {});

/// The same for a type whose variables the reader has already resolved.
std::optional<KindError> checkWrittenType(Type type, const Module& module);

}  // namespace baton
