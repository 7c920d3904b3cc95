// Small questions about calls and constants, and short ways to make them, for writing passes.
#pragma once

#include <initializer_list>
#include <optional>

#include "core/ops/registry.h"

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
/// `%a` for `(%a, %b).0`; null for anything but a projection of a tuple literal.
Expr pickedField(const Expr& expr);

Expr makeScalar(DType dtype, double value);
/// These give the argument itself where there is nothing to do, and a constant for a constant.
Expr makeReshape(const Expr& data, const Shape& shape);
Expr makeTranspose(const Expr& data, const Shape& axes);
Expr makeCast(const Expr& data, DType dtype);
Expr makeConcatenate(Exprs parts, int axis);
/// A vector of one value for each position on `axis`, shaped to broadcast against a tensor of this rank.
Expr alongAxis(const Expr& vector, int axis, int rank);
/// A call like this one, with other arguments and some attributes replaced.
Expr remake(const Call& call, Exprs args, const Attrs& changes = {});
/// The same with only the first argument replaced.
Expr withData(const Call& call, const Expr& data, const Attrs& changes = {});
inline Exprs argsOf(const Call& call) { return {call.args().begin(), call.args().end()}; }

/// An axis counted from the front.
inline int wrapAxis(int64_t axis, int rank) { return static_cast<int>(axis < 0 ? axis + rank : axis); }
/// A `transpose`'s permutation, spelled out.
Shape transposeAxes(const Call& call);
/// `values[axes[0]], values[axes[1]], ...`, which is the shape after a transpose.
Shape permuted(const Shape& values, const Shape& axes);
Shape inversePermutation(const Shape& axes);
Shape identityPermutation(int rank);

}  // namespace baton
