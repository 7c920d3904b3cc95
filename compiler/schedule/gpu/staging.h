// Bringing depth tiles of a matrix product's operand into shared memory.
#pragma once

#include "compiler/schedule/gpu/access_vectorizer.h"
#include "compiler/schedule/gpu/tiling.h"

namespace baton::gpu {

/// Whatever the operand's layout, a stage holds it with the depth last and with zeros past the depth's end.
class OperandStages {
 public:
  /// Allocates the stages for the `rows` positions of the operand's own axes that start at `tile * rows`.
  OperandStages(Grid& grid, const Operand& operand, const Tiling& tiling, int rows, Point batch, Scalar tile,
                Scalar thread);

  /// Starts to fetch a depth tile, where `wanted` holds. Copies are left for the caller to commit.
  void start(const Scalar& depthTile, const Scalar& stage, const Scalar& wanted);
  /// Stores what `start` has brought into registers, if it could not copy.
  void finish();

  /// The vector that starts at a step of the depth.
  Scalar vectorAt(const Scalar& stage, const Scalar& row, const Scalar& step) const;
  bool isConstant() const { return operand_.isConstant; }

 private:
  /// A vector's values, none of them masked, and whether each lies within the operand.
  struct Fetch {
    Index values, valid;
  };

  Scalar positionInStage(const Scalar& stage, const Scalar& row, const Scalar& step) const;
  /// Calls `take` for each vector that is the thread's to fetch, with the place of each lane in the stage.
  void forEachVector(
      FunctionRef<void(const Index& rows, const Index& steps, const Scalar& isOwn)> take) const;
  Fetch fetchAt(const Index& rows, const Index& steps, const Scalar& depthTile) const;
  std::vector<Write> maskedWrites(const Fetch& fetch, const Index& rows, const Index& steps,
                                  const Scalar& stage, const Scalar& predicate) const;

  Grid& grid_;
  const Operand& operand_;
  const Tiling& tiling_;
  const int rows_, lanes_;
  const Point batch_;
  const Scalar tile_, thread_;
  const Buffer shared_;
  std::vector<Write> held_;
};

}  // namespace baton::gpu
