// Removing the `ty=` comments that tell the checker nothing, for `fmt` and the editor.
#pragma once

#include "core/support/function_ref.h"
#include "project/load.h"

namespace baton {

/// Checks the program's text as it would be after the edits.
using Recheck = FunctionRef<Program(const std::vector<TextEdit>&)>;

/// Edits, in order, that remove each `ty=` comment unless it is the only source of a type. `span=` names
/// stay. Throws `Error` rather than cause an error or change a type.
std::vector<TextEdit> editsStrippingTypes(const Program& program, Recheck recheck);

}  // namespace baton
