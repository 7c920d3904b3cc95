// The variables and type variables that an expression or a type mentions. Each is listed once.
#pragma once

#include <vector>

#include "core/ir/expr.h"

namespace baton {

/// Those that are used but not bound within the expression, in order of first use.
std::vector<Ref<Var>> freeVars(const Expr& expr);
/// Parameters, and the variables of lets and patterns, in order of first mention.
std::vector<Ref<Var>> boundVars(const Expr& expr);
std::vector<Ref<Var>> allVars(const Expr& expr);

/// For an expression these look at written types: annotations and type parameters.
std::vector<Symbol> freeTypeVars(const Expr& expr);
std::vector<Symbol> boundTypeVars(const Expr& expr);
std::vector<Symbol> allTypeVars(const Expr& expr);
std::vector<Symbol> freeTypeVars(Type type);
std::vector<Symbol> boundTypeVars(Type type);
std::vector<Symbol> allTypeVars(Type type);

}  // namespace baton
