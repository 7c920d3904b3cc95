// Cutting a part out of `@main`.
#pragma once

#include <string>
#include <vector>

#include "core/passes/given_sizes.h"
#include "core/support/diagnostic.h"

namespace baton {

struct Cut {
  std::vector<std::string> from;
  std::vector<std::string> to;
  /// A value of `from` that inference has no type for is float32, of the shape that this gives it.
  GivenSizes shapes;
};

/// The typed module in which `@main` computes the values named by `to` from those named by `from`. Without
/// `to` it keeps its results. Its parameters are `from`, then those of its own that it still needs.
///
/// A name is that of a variable, of a `%N` binding, or of a layer in `span=` comments, which stands for the
/// layer's results. A function that a name lies in is inlined, and the others stay. Throws `Error`, and
/// `ProgramError` for those of the module's `errors` that lie in the part.
Module cutGraph(Module module, const Cut& cut, const Diagnostics& errors = {});

/// Drops the functions that `@main` reached in the original, and no longer does.
Module withoutOrphanedGlobals(Module module, const Module& original);

}  // namespace baton
