// Calls as TVM 0.6 to 0.18 printed them, where 0.19 spells them otherwise.
#pragma once

#include <string_view>

#include "core/ir/expr.h"

namespace baton {

/// Rewrites a call of an operator into the form of TVM 0.19, so that nothing after the reader meets another.
/// It may rename the operator and its attributes, and turn attributes into constant arguments at `range`,
/// which follow the written ones. Gives the operator's name, and changes nothing in a call that is already
/// current.
std::string_view upgradeCall(std::string_view name, Exprs& args, Attrs& attrs, SourceRange range);

}  // namespace baton
