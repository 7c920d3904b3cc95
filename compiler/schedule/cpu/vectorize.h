// Turning an expression in a lane variable into one on vectors.
#pragma once

#include "compiler/schedule/common/nest.h"
#include "core/loop/builder.h"

namespace baton::schedule {

class Vectorizer {
 public:
  Vectorizer(loop::Simplifier& simplifier, int lanes);
  Vectorizer(const Vectorizer&) = delete;

  /// Runs from 0 up to the number of lanes.
  const Scalar& lane() const { return lane_; }
  int lanes() const { return lanes_; }
  /// A scalar variable that stands for each lane of the vector.
  Scalar standIn(const Scalar& vector);

  /// Takes a simplified value without reductions. What is the same in every lane stays scalar.
  Scalar operator()(const Scalar& value);
  void store(loop::Builder& builder, const Buffer& buffer, const Scalar& position, const Scalar& vector,
             const Scalar& predicate);

 private:
  /// An int64 value that is `first + lane * stride`.
  struct Line {
    Scalar first;
    int64_t stride;
  };
  std::optional<Line> asLine(const Scalar& value);
  Scalar vectorizeNode(const Scalar& value);
  Scalar vectorizeLoad(const Scalar& load);
  Scalar pickFromRun(const Scalar& load, const Scalar& predicate);
  Scalar splitAtClamp(const Scalar& load);
  std::optional<Line> gapOf(const Scalar& comparison);
  Scalar compareLanes(Opcode comparison, const Line& gap, const Scalar& lanes);
  Scalar maskOfRun(const Scalar& predicate, const std::vector<int>& offsets, int width);
  /// Those of a predicate's conditions that are the same in every lane.
  Scalar uniformPartOf(const Scalar& predicate);

  loop::Simplifier& simplifier_;
  int lanes_;
  Scalar lane_;
  PointerMap<std::pair<Scalar, Scalar>> answers_;
};

/// The columns of a square matrix whose rows are vectors of a power of two lanes.
Index transposeVectors(Index rows);
/// Folds the lanes of each of a power of two vectors. The totals come in order, in as few vectors as hold
/// them.
Index foldLanes(Opcode combiner, Index vectors);

}  // namespace baton::schedule
