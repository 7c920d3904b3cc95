// Which open axes of a model's inputs are one size.
//
// ONNX Runtime never checks the names of dimensions, so exporters reuse them freely. Each open axis therefore
// starts with a name of its own, and two are tied only if the model calls them the same and a node also
// demands that they agree.
#pragma once

#include <unordered_map>
#include <vector>

#include "formats/onnx/builder/scalars.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx {

class Ties {
 public:
  /// What the model says of an axis.
  struct Statement {
    /// The name of its dimension, or a formula in such names.
    Extent extent;
    /// The name is one that exporters write for any size. Then an axis may well be 1 where another is not.
    bool isPlaceholder = false;
  };
  /// A name, and the extent that replaces it.
  using Tie = std::pair<Extent, Extent>;
  using TieList = std::vector<Tie>;
  /// Whether one of two extents may stretch from 1 to the other.
  enum class Stretching : uint8_t { Forbidden, Allowed };

  /// Lets demands tie the axis of this name.
  void addAxis(Extent name, Statement statement);
  bool hasAxes() const { return !axes_.empty(); }
  /// Notes that a node needs two extents to agree, or needs a condition to hold.
  void demand(Extent a, Extent b, Stretching stretching);
  void demand(const Scalar& condition, Stretching stretching = Stretching::Forbidden);

  /// The extent with each name replaced that is tied to another.
  Extent settled(Extent extent) const;
  size_t count() const { return ties_.size(); }

  /// Notes that no run gets further unless this is at least 0, as when a window has to fit.
  void assumeNonNegative(Extent extent);
  /// A number that is a formula, settled and without its cases for sizes that such notes rule out. Exporters
  /// halve an extent by `(n - 1) / 2 + 1` with a division that truncates, which is a convolution's
  /// `(n + 1) / 2` unless `n` is 0.
  Scalar settled(const Scalar& number) const;

  /// What a branch demands binds only the runs that take it. So the ties that were made since `count` gave
  /// `start` are undone when it ends, and are made again when it is next entered.
  void enterBranch(const Graph& branch);
  void leaveBranch(const Graph& branch, size_t start);
  /// Makes the ties that hold whichever of the branches is taken.
  void joinBranches(const std::vector<const Graph*>& branches);
  /// Only the ties of branches, between the extents that `renamed` gives.
  Ties withinBranches(FunctionRef<Extent(Extent name)> renamed) const;

 private:
  struct Axis {
    Statement statement;
    size_t position = 0;
  };

  void tie(Extent name, Extent value);
  void tieAxes(Extent a, Extent b);
  void tieNamesakes(const std::vector<Extent>& names, const std::vector<Extent>& others);
  void remakeTiesOf(const Graph& branch);
  void undoTo(size_t count);
  Extent withoutEmptyCases(Extent formula) const;
  Extent stated(Extent extent) const;
  std::vector<Extent> axesOnlyIn(Extent extent, Extent other) const;
  /// What each axis is within the branch.
  std::vector<Extent> settledWithin(const Graph& branch);

  std::vector<Extent> names_;
  std::unordered_map<Extent, Axis> axes_;
  TieList ties_;
  std::unordered_map<Extent, Extent> replacements_;
  std::unordered_map<const Graph*, TieList> tiesOfBranches_;
  int branchDepth_ = 0;
  ExtentSet positiveNames_;
};

}  // namespace baton::onnx
