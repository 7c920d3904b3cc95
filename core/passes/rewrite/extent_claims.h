// What a program says of its values' extents: whether that is proved, and how to check it when it is not.
#pragma once

#include <string>
#include <vector>

#include "core/ir/expr.h"
#include "core/ir/type_extents.h"

namespace baton::passes {

/// A typed value, and the type that it is said to have.
struct Claim {
  Expr value;
  Type declared;
  /// What an error calls the value.
  std::string subject;
};
using Claims = std::vector<Claim>;

/// The tensors of a type that can be checked on the spot, with the unknown type for its other parts.
Type tensorsIn(Type type);

/// That a variable has its own type, which tells the values of the names in that.
Claim claimOf(const Var& var);

/// A list of the variables in scope that tell the values of names, innermost first.
struct Witness {
  const Var* var;
  const Witness* outer;
};

/// The witnesses that the names in a type depend on, outermost first.
Claims witnessesFor(Type declared, const Witness* witnesses);
bool sharesName(Type type, const ExtentSet& names);

/// Whether some values of the patterns' names make every match hold, whatever the sizes. `bindings` has the
/// names whose values are not free to choose.
bool isProved(std::vector<ExtentMatch> matches, ExtentBindings bindings = ExtentBindings());
bool isProved(Type declared, Type found, const Witness* witnesses);
/// Whether `declared` says more than `found` about a tensor that cannot be checked on the spot, since it is
/// inside a data type or a reference, or is a function's result.
bool claimsOutOfReach(Type declared, Type found);

/// `body`, after a `check_extents` of the tensors in the claims.
Expr checkedBefore(const Claims& claims, const Expr& body, SourceRange range);

}  // namespace baton::passes
