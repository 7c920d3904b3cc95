// Short ways to make calls and constants, for writing passes.
#pragma once

#include "core/analysis/calls.h"
#include "core/analysis/transposes.h"
#include "core/ops/registry.h"

namespace baton {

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
/// A step for `rewrite`: an operator that is passed as a value becomes a function that calls it.
Expr wrapOperator(const Expr& before, const Expr& node);
inline Exprs argsOf(const Call& call) { return {call.args().begin(), call.args().end()}; }

}  // namespace baton
