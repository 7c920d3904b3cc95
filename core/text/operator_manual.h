// Describing operators for people, from their definitions.
#pragma once

#include <string>

#include "core/ops/registry.h"

namespace baton {

/// One line for each operator: its name and the first sentence about it.
std::string listOperators(const OperatorSet& operators);

/// An operator's call form, purpose, arguments and attributes, as plain text.
std::string explainOperator(const OpDef& op);

/// The page `docs/operators.md`.
std::string operatorManual(const OperatorSet& operators);

}  // namespace baton
