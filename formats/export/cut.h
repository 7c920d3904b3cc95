// Cutting a part out of `@main`.
#pragma once

#include <string>
#include <vector>

#include "core/ir/module.h"

namespace baton {

/// The typed module in which `@main` computes the values named by `to` from those named by `from`. Without
/// `to` it keeps its results. Its parameters are `from`, then those of its own that it still needs.
///
/// A name is that of a variable, of a `%N` binding, or of a layer in `span=` comments, which stands for the
/// layer's results. A function that a name lies in is inlined, and the others stay. Throws `Error`.
Module cutGraph(Module module, const std::vector<std::string>& from, const std::vector<std::string>& to);

/// A chain of lets, in order, and the expression that it ends in.
struct LetChain {
  std::vector<const Let*> lets;
  Expr result;

  static LetChain of(const Expr& body);
};

}  // namespace baton
