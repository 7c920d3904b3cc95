// Taking the minimum and the maximum of a kernel's result from the registers that it is stored from.
#pragma once

#include "compiler/options.h"
#include "compiler/schedule/common/extremes.h"
#include "core/loop/builder.h"

namespace baton::schedule {

class RunningExtremes {
 public:
  /// Takes out of the kernel the last statements and their results, if those are extremes of its first
  /// result.
  RunningExtremes(loop::Kernel& kernel, const CpuTarget& cpu);

  bool isEmpty() const { return wanted_.empty(); }
  /// Gives them back to the kernel, once the rest of it is scheduled.
  void weaveInto(loop::Kernel& kernel) const;

 private:
  struct Wanted {
    Extreme extreme;
    Buffer result;
  };
  /// Vectors of running values. The extremes pass over NaNs, which takes x86 one instruction for each. A sum
  /// of squares notices those instead.
  struct Cells {
    std::vector<Buffer> extremes;
    Buffer squares;
  };

  Cells makeCells(loop::Builder& builder) const;
  void take(loop::Builder& builder, const Cells& cells, size_t wanted, const Scalar& value,
            const Scalar& exists) const;
  Scalar totalOf(const Cells& cells, size_t wanted) const;
  void weave(loop::Builder& builder, const loop::Block& block, const Cells& cells) const;
  void weaveStore(loop::Builder& builder, loop::Stmt store, const Cells& cells) const;
  void weaveTasks(loop::Builder& builder, const loop::Stmt& tasks, const Cells& cells) const;

  Buffer source_;
  int lanes_;
  std::vector<Wanted> wanted_;
};

}  // namespace baton::schedule
