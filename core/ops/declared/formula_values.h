// What a formula's operators and functions do. Everything here throws `FormulaError` for the wrong operands.
#pragma once

#include <span>

#include "core/ops/declared/formula.h"

namespace baton::formula {

FormulaValue fromAttribute(const AttrValue& value);
FormulaValue applyOperator(OpContext& ctx, std::string_view symbol, const FormulaValue& a,
                           const FormulaValue& b);
/// `a if condition else b`, for a condition that depends on an unknown extent.
FormulaValue choose(const Scalar& condition, const FormulaValue& a, const FormulaValue& b);
FormulaValue element(const FormulaValue& list, const FormulaValue& position);
/// Either end may be `None`.
FormulaValue slice(const FormulaValue& list, const FormulaValue& begin, const FormulaValue& end);

struct Builtin {
  std::string_view name;
  size_t arity;
  FormulaValue (*apply)(OpContext&, std::span<const FormulaValue>);
};
std::span<const Builtin> builtins();

}  // namespace baton::formula
