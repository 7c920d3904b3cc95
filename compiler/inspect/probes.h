// Watching a program's intermediate values while it runs.
#pragma once

#include <string>
#include <vector>

#include "compiler/driver/executable.h"
#include "core/ir/module.h"
#include "core/support/function_ref.h"

namespace baton {

/// A tensor that can be watched: an input of `@main`, a computed value, or a field of a computed tuple.
struct ProbeSite {
  Expr node;
  /// -1 if the node itself is the tensor.
  int field = -1;
  /// The binding's name without its `%`, with `.N` for a field; empty if the value is not bound.
  std::string name;
  /// The global that the node belongs to.
  Symbol function;

  Type type() const { return field < 0 ? node->type() : node->type().parts()[field]; }
  /// `%name`, or for a value without one, its operator.
  std::string label() const;
};

/// Every site of a typed module, each after those that it is computed from. Fused functions are not entered.
std::vector<ProbeSite> probeSites(const Module& module);

/// The module with the sites at the `watched` positions passed through calls of an ExternFunc.
/// Nothing is optimised across such a call, and it runs each time that its value is computed.
Module withProbes(const Module& module, const std::vector<ProbeSite>& sites,
                  const std::vector<size_t>& watched);

/// What to load such a module with.
ExternFunctions probeExterns();

/// Gets a site's position and its value, which is valid only during the call.
using Observer = FunctionRef<void(size_t site, const Tensor& value)>;

/// Calls `run`, and hands every value probed on this thread to `observer`. What the observer throws stops the
/// program, and is thrown on from here.
void observing(Observer observer, FunctionRef<void()> run);

}  // namespace baton
