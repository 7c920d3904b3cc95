// Reductions of a whole tensor to one number, such as the range that dynamic quantisation needs.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// Has the threads reduce a part of each long reduction in a nest without axes, and gives the nest's value in
/// terms of those parts. A thread then mostly reads what it wrote in the kernel before.
Scalar shareOutReductions(ScheduleBuilder& builder, const Scalar& value);

}  // namespace baton::schedule
