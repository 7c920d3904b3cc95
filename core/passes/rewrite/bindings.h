// Moving values between `let` variables and plain sharing, and binding a function's parameters.
#pragma once

#include "core/analysis/scopes.h"
#include "core/passes/manager/analysis_cache.h"
#include "core/support/function_ref.h"

namespace baton {

class Purity;

struct BindingRules {
  /// Whether a step gets a `let` at the place where it is evaluated. `isLast` says that it ends its scope.
  FunctionRef<bool(const ExprNode& node, bool isLast)> needsLet;
  /// Whether another `let` stays, given its rebuilt value; if not, the value takes the variable's place.
  FunctionRef<bool(const Let& let, const Expr& value)> keepsLet;
};

/// Rebuilds the expression that `scopes` describes with one flat chain of lets in each scope. A `let` whose
/// function calls itself always stays.
Expr rebind(const Scopes& scopes, const BindingRules& rules);

/// Whether the node's own step must keep its place among the other effects.
bool hasOrderedEffect(const ExprNode& node, Purity& purity);

/// Gives each step that has an effect a `let`, unless it ends its scope, so that the order of effects no
/// longer hangs on the order of operands.
Expr withEffectsBound(const Function& function, const Module& module, AnalysisCache& analyses);

/// A copy that can stand beside the original: it binds other variables, and shares no step that has an
/// effect. The nodes that are keys of the map are replaced.
Expr freshCopy(const Expr& expr, PointerMap<Expr> replacements = {});

/// What a call of a function without type parameters comes to: a fresh copy of the body, with these
/// arguments. They must be free of effects. The result has the type that the call had.
Expr inlineCall(const Function& function, std::span<const Expr> args);
/// Whether `inlineCall` keeps the meaning of the function's types: it has no type variables. Names of
/// extents need `specializedFor` first.
bool canInline(const Function& function);

/// A new variable that has this type already.
Ref<Var> typedVar(std::string name, Type type, SourceRange range = {});
/// A `let` that has its body's type already.
Expr typedLet(const Expr& var, const Expr& value, const Expr& body);
Expr withResultType(const Function& function, Type result);
Expr withFunctionAttrs(const Function& function, Attrs attrs);

}  // namespace baton
