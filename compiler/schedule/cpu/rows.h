// Reductions that run along the lanes of vectors, as those over a tensor's last axis do.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// The axis of a reduction that is worth running along the lanes of a vector, if any is.
std::optional<size_t> contiguousAxisOf(const Scalar& reduction, loop::Simplifier& simplifier);

/// Computes the reductions of a few rows, one reduction after another, and then the rows themselves.
/// Gives the words for a remark on what it chose.
std::string scheduleRows(ScheduleBuilder& builder, const Nest& nest, const RowSpace& space);

}  // namespace baton::schedule
