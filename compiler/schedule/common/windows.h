// Recognising the sliding windows of convolutions and pooling, whatever operator they came from.
#pragma once

#include "compiler/schedule/common/nest.h"

namespace baton::schedule {

/// An output axis and a reduction's axis that a value depends on only as `row * stride + tap * dilation`.
struct SlidingWindow {
  Axis row, tap;
  Scalar stride, dilation;

  /// The value at `position` of that sum.
  Scalar at(const Scalar& value, const Scalar& position) const;
  Scalar length() const { return (row.extent - 1) * stride + (tap.extent - 1) * dilation + 1; }
};

/// How far apart neighbouring windows may be. A matrix's rows cannot be told from windows that only touch.
enum class Spacing : uint8_t { Overlapping, Touching };

/// The windows through which a value reads memory, in the order of `rows`. Each tap belongs to at most one.
std::vector<SlidingWindow> findWindows(const Scalar& value, const Axes& rows, const Axes& taps,
                                       loop::Simplifier& simplifier, Spacing spacing = Spacing::Overlapping);

/// How many elements the value's largest buffer typically moves along an axis; 0 if that is not linear.
int64_t distanceAlong(const Scalar& value, const Scalar& axis, loop::Simplifier& simplifier);

}  // namespace baton::schedule
