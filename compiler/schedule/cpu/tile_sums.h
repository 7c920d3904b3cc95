// The sums of one register tile, and the steps that add to them.
#pragma once

#include "compiler/schedule/cpu/product.h"

namespace baton::schedule {

class TileSums {
 public:
  /// The sums start from zero. Successive steps take turns among `sets` of them.
  TileSums(ScheduleBuilder& builder, const Product& product, int64_t rows, int64_t sets = 1);

  /// One step along the depth. Each row is read at `offset` from its start, and the panel at `position`.
  void addStep(const Index& rowStarts, const Scalar& offset, const Scalar& position);

  /// For a product with `taps`: all the steps along these rows of the left buffer, which meet the `run`th run
  /// of the weights. `startRound` is called before each `unrolled` steps.
  void addRun(const Index& leftRows, const Scalar& run, int64_t unrolled, loop::Builder::LoopBody startRound);

  /// Row by row.
  Index totals() const;

 private:
  /// One step's vectors of the panel.
  Index loadRight(const Scalar& position);
  Scalar loadLeft(const Scalar& position);
  void addPairedRun(const Index& leftRows, const Index& rowStarts, const Scalar& run, const Scalar& first,
                    loop::Builder::LoopBody startRound);
  void addPair(const Index& rowStarts, const Scalar& offset, const Scalar& position, int sign);

  ScheduleBuilder& builder_;
  const Product& product_;
  const int vectors_, lanes_;
  /// The elements of a panel for one step.
  const int64_t stepElements_;
  const int64_t registers_;
  std::vector<Buffer> sums_;
  /// The first of the set that the next step adds to.
  int64_t turn_ = 0;
};

}  // namespace baton::schedule
