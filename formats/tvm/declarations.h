// Names, types and definitions as TVM 0.19's parser needs them.
#pragma once

#include <map>
#include <string>

#include "core/ir/module.h"

namespace baton::tvm {

struct Redeclared {
  /// Fit only for printing: it has no types but its annotations.
  Module module;
  /// For each parameter of `@main`, its new name by its old one.
  std::map<std::string, std::string> parameterNames;
};

/// Copies in what a typed module uses of the standard library, gives everything a name that TVM reads, and
/// writes the types of parameters and results, with `?` for each open extent. Devices go, and so do the
/// attributes of functions that TVM cannot read.
Redeclared redeclareForTvm(const Module& module);

}  // namespace baton::tvm
