// State is what a context passes from the results of one call to the arguments of the next. A function has it
// as its last parameters and the last fields of its result. Its attribute `state_axes` has an entry for each:
// the axis along which the caller sees it grow. The function itself has that axis first, so that a longer
// state starts with the shorter one.
#pragma once

#include "core/passes/manager/pass.h"

namespace baton {

inline constexpr std::string_view kStateAxes = "state_axes";

/// Empty if the function has no state. Throws `ProgramError` if the attribute does not fit the function's
/// type.
Shape stateAxesOf(const BaseFunction& function);

/// The transpose that brings the growing axis to the front.
Shape storedOrder(int rank, int64_t growingAxis);

/// Makes the calls that append or scatter to a state work in its stored order, so that it is never
/// transposed.
Pass updateStateInStoredOrder();

}  // namespace baton
