// Type inference. Types are written into the nodes that have none, so a module fresh from the reader keeps
// every node, and typed parts cost next to nothing. A node whose type would change is copied.
#pragma once

#include "core/ir/module.h"
#include "core/support/diagnostic.h"

namespace baton {

class OperatorSet;

struct Inferred {
  /// Every node has a type, which is `Type::unknown()` where an error or a missing constant hides it.
  Module module;
  Diagnostics diagnostics;
};

struct InferOptions {
  /// Also types the `%N` bindings that nothing uses, so that an editor can show them. They are no part of
  /// the program, so their errors are warnings.
  bool unusedBindings = false;
  /// Where suggestions for unknown operators come from; null for the built-in ones.
  const OperatorSet* operators = nullptr;
};

/// Checks the data types and infers every function. One mistake gives one error.
Inferred inferTypes(const Module& module, const InferOptions& options = {});

/// The same for passes: gives the typed module, or throws `ProgramError`. A global's parameter that has a
/// type keeps it; to change one, make a new variable. Other variables without annotations follow their
/// values.
Module typed(const Module& module);

/// Types a freshly built expression, going only into nodes that have no type. Free variables need a type or
/// an annotation; globals without a type and constructors need `module`. Throws `ProgramError`.
Expr typed(const Expr& expr, const Module* module = nullptr);

/// The typed module inferred anew, with a fresh name for each `?`, so that its types show which extents are
/// equal. It is for a module whose declarations are checked already, and that is about to become kernels.
Module withNamedExtents(const Module& module);

/// Writes the inferred types of parameters and results back as annotations, as TVM's InferType does.
/// Needs a typed module.
Module withSignatures(const Module& module);

}  // namespace baton
