// The expressions in which `baton.toml` gives an operator's result. They read like Python's.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "core/ops/context.h"

namespace baton {

/// `None`, an integer or truth value, a list of integers, or text such as a dtype.
using FormulaValue = std::variant<std::monostate, Scalar, Index, std::string>;

struct Formula {
  std::string text;
  /// Throws `FormulaError`, and whatever the context throws.
  std::function<FormulaValue(OpContext&)> evaluate;
  /// What the text mentions, in order.
  std::vector<int> args;
  std::vector<std::string_view> attrs;
};

struct FormulaError {
  std::string message;
};

/// Names are the operator's arguments and attributes. Throws `FormulaError`.
Formula parseFormula(std::string text, const OpDef& op);

/// The value as the kind that is asked for. These throw `FormulaError`.
const Scalar& asInteger(const FormulaValue& value);
const Index& asList(const FormulaValue& value);
/// `None`, zero and what is empty are false.
Scalar truthOf(const FormulaValue& value);
std::string describe(const FormulaValue& value);

}  // namespace baton
