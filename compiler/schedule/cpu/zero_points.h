// Taking zero points out of an integer product, so that its operands are bytes.
#pragma once

#include "compiler/schedule/cpu/dot.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// What must still come off each side of a contraction. Neither changes along the depth.
struct ZeroPoints {
  Scalar left = 0, right = 0;

  /// Takes from the contraction's sides the zero points that would make them wider than a byte, as those do
  /// that only a run knows.
  static ZeroPoints takeFrom(Contraction& contraction);

  /// The true sum, from the one that the dot instruction gave for those sides.
  Scalar corrected(ScheduleBuilder& builder, const Contraction& contraction, const Dot& dot,
                   const Scalar& sum) const;
};

}  // namespace baton::schedule
