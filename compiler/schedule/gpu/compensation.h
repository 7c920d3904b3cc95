// Keeping long float32 sums accurate without float64, which many GPUs lack or run slowly.
#pragma once

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

/// Whether a total needs a `Compensation` if it may take this many terms, one after another.
bool needsCompensation(Opcode combiner, DType dtype, int64_t additions);

/// Kahan's summation, a few terms at a time. A thread adds terms to its totals as usual, and now and then
/// carries them over into a second set. What rounding loses there stays behind, and joins the next terms.
/// It emits nothing for totals that do not need it.
class Compensation {
 public:
  /// `totals` are in registers, and each will take `additions` terms.
  Compensation(Grid& grid, Buffer totals, Opcode combiner, const Scalar& additions);

  bool isNeeded() const { return static_cast<bool>(carried_); }
  void carry();
  /// Puts the whole sums back into the totals.
  void finish();

 private:
  void forEachTotal(FunctionRef<void(const Index&)> visit) const;

  Builder& builder_;
  Buffer totals_, carried_;
};

}  // namespace baton::gpu
