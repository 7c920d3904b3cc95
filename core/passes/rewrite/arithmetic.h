// Writing the loop IR's arithmetic as operator calls.
#pragma once

#include "core/ir/expr.h"
#include "core/loop/scalar.h"
#include "core/support/function_ref.h"

namespace baton {

/// The call that does to whole tensors what this unary or binary operation, cast, bitcast or `select` does to
/// elements.
Expr callFor(const loop::Scalar& operation, Exprs operands);

/// A tensor, which need not have its type yet, and its element type.
struct Elements {
  Expr tensor;
  DType dtype;
};

/// Applies a formula to each element of tensors that broadcast, as calls. It gets a variable for each tensor.
Expr makeElementwise(const std::vector<Elements>& operands,
                     FunctionRef<loop::Scalar(const loop::Index&)> formula);

}  // namespace baton
