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
        remarks(context.remarks) {}

  /// How many values of the type fill a register.
  int lanesFor(DType dtype) const { return cpu.vectorBytes / static_cast<int>(dtype.bytes()); }

  /// Serial loops whose variables the simplifier knows.
  void count(const Scalar& extent, LoopBody body, Symbol name = "i");
  void count(const Index& extents, NestBody body);
  /// A variable for a value that is known to be at least 0 and less than `extent`.
  Scalar bounded(const Scalar& value, const Scalar& extent);
  /// Independent loops, shared among threads if that pays. `work` is the cycles that the body takes.
  void spread(const Index& extents, double work, NestBody body);

  /// A buffer that holds `value` at each point of the axes: a constant if it depends on constants alone.
  Buffer stage(const Axes& axes, const Scalar& value, Symbol name);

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
  loop::Simplifier simplifier;

 private:
  bool serial_ = false;
};

}  // namespace baton::schedule
