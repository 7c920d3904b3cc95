// A module as a list of statements in one spelling, and which of them two modules have in common.
#pragma once

#include <string>
#include <vector>

#include "core/ir/module.h"
#include "core/support/line_diff.h"

namespace baton {

struct Listing {
  /// A parameter, a binding, a result, or the start or the end of a signature.
  struct Statement {
    SourceRange printed;
    /// Unknown for a module's attributes.
    SourceRange source;
  };

  explicit Listing(Module module);

  std::string text;
  std::vector<Statement> statements;
};

/// The statements that differ, once each value of `after` has been paired with one of `before`.
std::vector<LineChange> changedStatements(const Listing& before, const Listing& after);

}  // namespace baton
