// A few vectors of a nest that are computed together, so that their reductions share loops and loads.
#pragma once

#include <deque>

#include "compiler/schedule/cpu/schedule_builder.h"
#include "compiler/schedule/cpu/vectorize.h"

namespace baton::schedule {

class VectorTile {
 public:
  VectorTile(ScheduleBuilder& builder, int lanes)
      : builder_(builder), vectorize_(builder.simplifier, lanes) {}

  const Scalar& lane() const { return vectorize_.lane(); }
  /// Adds a vector: the axes' values there, in terms of `lane`, and which of its lanes are wanted.
  void addPoint(const Index& axes, const Index& values, const Scalar& active = true);
  /// Fixes what a part of an expression is at each point.
  void provide(const Scalar& part, const Index& vectors);

  /// Emits the loops of the value's reductions, unless that is done already.
  void reduce(const Scalar& value);
  /// The value at each point.
  Index evaluate(const Scalar& value);
  void store(const Buffer& buffer, const Scalar& position, const Scalar& value,
             const Scalar& predicate = true);

 private:
  struct Point {
    loop::Rewriter place;
    Scalar active;
  };
  Scalar placed(Point& point, const Scalar& value);
  Index accumulate(const Scalar& reduction);
  void addTerms(Opcode combiner, const Scalar& term, const Axes& axes, const std::vector<Buffer>& totals);
  /// Takes out of a term the bounds that all points share and outside which it is only padding, and gives
  /// them as a condition. A branch round a window's row costs less than a mask on each of its loads.
  Scalar takeCommonBounds(Opcode combiner, Scalar& term, const Axes& inner);

  ScheduleBuilder& builder_;
  Vectorizer vectorize_;
  std::deque<Point> points_;
  PointerSet provided_;
};

/// How many of a nest's elements to put in a vector.
int lanesForValue(const ScheduleBuilder& builder, const Scalar& value, const Scalar& extent);

/// Whether each load in the value stays put or moves by one element along the axis, and some load moves.
bool isContiguousAlong(const Scalar& value, const Scalar& axis, loop::Simplifier& simplifier);

/// Roughly the cycles that one vector of the value takes.
double cyclesOf(const Scalar& value);

}  // namespace baton::schedule
