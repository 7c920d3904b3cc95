// Small questions about calls and constants.
#pragma once

#include <initializer_list>
#include <optional>

#include "core/ir/expr.h"

namespace baton {

/// An operator call, a tuple or a projection.
inline bool isDataflow(const ExprNode& node) {
  return node.is<Call>() || node.is<Tuple>() || node.is<Projection>();
}
/// The same, but for a call of an operator that is stateful or unknown.
bool isPureDataflow(const ExprNode& node);
/// A call of a known, pure operator whose attributes are all understood and whose types are all known.
const Call* asPlainCall(const Expr& expr);
bool isOneOf(std::string_view name, std::initializer_list<std::string_view> names);

/// A constant with a value, or a tuple of such.
bool isConstantValue(const Expr& expr);
/// The number that every element holds, for a small constant, `zeros`, `ones` or a `full` of a constant.
std::optional<double> uniformValue(const Expr& expr);
bool isStaticTensor(const Expr& expr);

/// An axis counted from the front.
inline int wrapAxis(int64_t axis, int rank) { return static_cast<int>(axis < 0 ? axis + rank : axis); }

}  // namespace baton
