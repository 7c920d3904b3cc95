// Operators that are defined outside the core, by expanding their calls into Relay's. They are ONNX's.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "core/ir/expr.h"

namespace baton {

class OperatorSet;

inline constexpr std::string_view kDialectPrefix = "onnx.";
/// The attribute that says how many outputs a node has, unless it has one.
inline constexpr const char* kOutputCount = "outputs";
/// The attribute of a model's `@main` and of its local functions that gives the versions of the operators.
inline constexpr const char* kOpsets = "opsets";
/// The attribute that marks a local function, which is typed anew at each call.
inline constexpr const char* kFunctionDomain = "onnx_domain";

using DialectOperators = std::map<std::string_view, OpDef>;
/// Makes every `OperatorSet` find the operators that `load` gives. It is first called when a name needs it.
void setDialectOperators(const DialectOperators& (*load)());
const OpDef* findDialectOperator(std::string_view name);
/// The operators of the set, followed by the dialect's.
std::vector<const OpDef*> withDialectOperators(const OperatorSet& operators);

/// Whether the node calls an operator of the dialect: one that Baton knows, a declared one or an unknown one.
inline bool isDialectCall(const ExprNode& node) {
  return node.is<Call>() && node.as<Call>().op->name.starts_with(kDialectPrefix);
}
/// Whether the operator is one that Baton knows, so that its calls have no relation of their own.
inline bool isExpanded(const OpDef& op) {
  return !op.relate && !op.unknown && op.name.starts_with(kDialectPrefix);
}

}  // namespace baton
