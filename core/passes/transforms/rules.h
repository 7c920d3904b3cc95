// Shorthand for the passes that are lists of rewrite rules.
#pragma once

#include "core/analysis/channels.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"

namespace baton::passes {

/// A rule for the calls of some operators for which `asPlainCall` holds.
RewriteRule onCalls(std::vector<std::string> operators, std::function<Expr(const Call&)> rewrite);
RewriteRule onCalls(std::vector<std::string> operators,
                    std::function<Expr(const Call&, const GraphRewriter&)> rewrite);
/// Turns `(%a, %b).0` into `%a`.
RewriteRule projectionOfTuple();

/// The node as a plain call of one of the operators, or null.
const Call* asCallAmong(const Expr& expr, std::initializer_list<std::string_view> names);
/// The operators whose names pass the test.
std::vector<std::string> operatorsWhere(FunctionRef<bool(const OpDef&)> test);
/// A call of a binary operator, computed now if both operands are constants.
Expr combine(std::string_view name, const Expr& a, const Expr& b);

}  // namespace baton::passes
