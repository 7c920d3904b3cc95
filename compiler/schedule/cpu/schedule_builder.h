// What the parts of the CPU schedule share: the block being built, the ranges of its variables, and the
// target.
#pragma once

#include "compiler/options.h"
#include "compiler/schedule/common/context.h"
#include "compiler/schedule/common/nest.h"
#include "core/loop/builder.h"

namespace baton::schedule {

class ScheduleBuilder : public loop::Builder {
 public:
  ScheduleBuilder(loop::Block& block, const ScheduleContext& context)
      : Builder(block),
        options(context.options),
        cpu(context.options.cpu),
        techniques(context.techniques),
        remarks(context.remarks),
        tiedWeights(context.tiedWeights) {}

  /// How many values of the type fill a register.
  int lanesFor(DType dtype) const { return cpu.vectorBytes / static_cast<int>(dtype.bytes()); }

  /// Serial loops whose variables the simplifier knows.
  void count(const Scalar& extent, LoopBody body, Symbol name = "i");
  void count(const Index& extents, NestBody body);
  /// A variable for a value that is known to be at least 0 and less than `extent`.
  Scalar bounded(const Scalar& value, const Scalar& extent);
  /// A choice, such as the size of a chunk, that is a constant or else is computed once at this place.
  Scalar decide(const Scalar& value, int64_t most = int64_t{1} << 46) { return bounded(value, most + 1); }
  /// Emits two variants, of which `condition` picks one at run time; or just one, if that is known now.
  void vary(const Scalar& condition, Body ifTrue, Body ifFalse) {
    ifThenElse(simplifier(condition), ifTrue, ifFalse);
  }
  /// How many threads `spread` may use here, which is known at run time.
  Scalar threads();
  /// Whether this many large tasks of one size keep those threads busy.
  Scalar feedsThreads(const Scalar& tasks);
  /// How many parts, and at least `fewest`, to cut each of some things into, so that those threads finish
  /// together.
  Scalar evenParts(const Scalar& things, const Scalar& fewest);
  /// A buffer's shape with each extent that is known to be small replaced by its bound, so that it needs no
  /// memory at run time.
  Index boundedShape(Index shape);
  /// Independent loops, shared among threads if that pays. `work` is the cycles that the body takes.
  void spread(const Index& extents, double work, NestBody body);

  /// A buffer that holds `value` at each point of the axes: a constant if it depends on constants alone.
  Buffer stage(const Axes& axes, const Scalar& value, Symbol name);
  /// Stores `value` at `index` for each point of the axes.
  void fill(const Buffer& buffer, const Axes& axes, const Index& index, const Scalar& value);

  /// Keeps `spread` from using threads while it lives.
  class SerialScope {
   public:
    explicit SerialScope(ScheduleBuilder& builder) : builder_(builder), before_(builder.serial_) {
      builder.serial_ = true;
    }
    SerialScope(const SerialScope&) = delete;
    ~SerialScope() { builder_.serial_ = before_; }

   private:
    ScheduleBuilder& builder_;
    bool before_;
  };
  bool isSerial() const { return serial_; }

  const CompileOptions& options;
  const CpuTarget& cpu;
  const Techniques techniques;
  Remarks& remarks;
  TiedWeights& tiedWeights;
  loop::Simplifier simplifier;

 private:
  void spreadOpen(Index shared, Index inner, double work, NestBody body);
  /// Runs some of the rounds of nested loops, and divides only to find the first.
  void countFrom(const Scalar& first, const Scalar& rounds, const Index& extents, NestBody body);
  /// The place of a round among some loops.
  Index placeOf(const Scalar& round, const Index& extents);
  /// Runs the `inner` loops, and gives `body` the place `outer` followed by theirs.
  void countWithin(const Index& outer, const Index& inner, NestBody body);
  void parallel(const Scalar& rounds, LoopBody body);

  bool serial_ = false;
};

}  // namespace baton::schedule
