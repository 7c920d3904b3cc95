// Indices that cost far more than the elements that they fetch, as those of resizing and wrapping do.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// Emits a table for each costly index that is the same in every row of the nest, and gives the value that
/// reads those. Only an open row needs this, since the indices of a fixed one are constants.
Scalar tabulateIndices(ScheduleBuilder& builder, const Nest& nest);

}  // namespace baton::schedule
