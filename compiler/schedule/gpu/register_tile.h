// The innermost level of a matrix product: sums in the registers of a thread, or of a warp on tensor cores.
#pragma once

#include "compiler/schedule/gpu/staging.h"

namespace baton::gpu {

class RegisterTile {
 public:
  /// Declares the thread's sums, and clears them.
  RegisterTile(Grid& grid, const MatrixProduct& product, const Tiling& tiling, const Scalar& thread);

  /// Adds the products of this register tile's slice of a stage. Runs `meanwhile`, which starts the next
  /// fetches, where it costs least.
  void multiply(const OperandStages& left, const OperandStages& right, const Scalar& stage,
                Builder::Body meanwhile);
  const Buffer& sums() const { return sums_; }
  /// Writes the sums to shared memory of shape (slices, rows, pitch).
  void store(const Buffer& tile);

 private:
  void multiplyInThread(const OperandStages& left, const OperandStages& right, const Scalar& stage,
                        const Scalar& step);
  void multiplyInWarp(const OperandStages& left, const OperandStages& right, const Scalar& stage,
                      const Scalar& step);
  void multiplyInWarpgroup(const OperandStages& left, const OperandStages& right, const Scalar& stage,
                           Builder::Body meanwhile);

  Grid& grid_;
  const MatrixProduct& product_;
  const Tiling& tiling_;
  /// The thread's number among those of its register tile, and that tile's place in the block's.
  Scalar rank_, slice_, down_, across_;
  /// The thread's own rows and columns.
  Index rows_, columns_;
  Buffer sums_;
};

}  // namespace baton::gpu
