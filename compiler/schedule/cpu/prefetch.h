// Asking for memory ahead of its use.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// Fetches the line that a load would read into L2. The position may lie beyond the buffer.
void prefetchLine(ScheduleBuilder& builder, const Scalar& load);

/// The lines that a contraction's epilogue reads, such as a residual's. Those of a large tensor come from
/// beyond L2, and can arrive while the sums are being computed. Stores wait for nothing, so prefetching slows
/// them.
class EpilogueLines {
 public:
  /// `column` is the axis along which the epilogue's vectors run.
  EpilogueLines(ScheduleBuilder& builder, const Nest& nest, const Scalar& reduction, const Scalar& column);

  bool isEmpty() const { return loads_.empty(); }
  /// How many columns share a line, in the tensor whose elements are largest.
  int64_t columnsInLine() const;
  /// For the vector that starts where the nest's `axes` have these values.
  void prefetch(const Index& axes, const Index& values) const;

 private:
  ScheduleBuilder& builder_;
  Index loads_;
};

}  // namespace baton::schedule
