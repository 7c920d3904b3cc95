// A function's results, and the names that a model gave them.
#pragma once

#include <string>
#include <vector>

#include "core/ir/expr.h"

namespace baton {

/// The attribute of a function that names its results, as TVM's importers write it.
inline constexpr const char* kResultNames = "output_tensor_names";

/// What a body gives, past its `let`s; and the same with a tuple taken apart.
const ExprNode& resultOf(const ExprNode& body);
std::vector<const ExprNode*> resultsOf(const ExprNode& body);

/// Whether the results have a model's names, which callers then see.
bool namesItsResults(const BaseFunction& function);

/// The names in that attribute, or else those of the variables that the function gives. An entry is empty
/// where there is none.
std::vector<std::string> resultNamesOf(const Function& function);

/// A name for each tensor that the typed function gives, depth first: the model's, with `.0` and so on for
/// the items of a sequence, or else `resultKey`'s.
std::vector<std::string> outputNamesOf(const BaseFunction& function);

}  // namespace baton
