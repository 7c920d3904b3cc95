// Rebuilding `@main` for parameters of other types, one call after another.
#pragma once

#include <optional>

#include "core/ir/extent.h"
#include "core/ir/module.h"

namespace baton {

struct Batch {
  /// The name that the new types have for the number of samples.
  Extent name;
  int64_t oldSize = 1;
};

/// With a batch, the types differ from the old ones in that alone, and each call must keep its samples apart.
/// Throws `ProgramError`.
Module withParameterTypes(const Module& module, const std::vector<Type>& types, const NamedTensors& weights,
                          std::optional<Batch> batch);

}  // namespace baton
