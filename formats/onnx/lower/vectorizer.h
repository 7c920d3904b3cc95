// Evaluating an expression of the loop IR for all the rounds of a loop nest at once, as tensors.
#pragma once

#include "core/loop/simplify.h"
#include "core/loop/walk.h"
#include "formats/onnx/lower/emitter.h"

namespace baton::onnx::lower {

/// The variables of the loops form a grid. A value is a tensor that broadcasts to the grid, and has extent 1
/// on the axes that it does not vary along. Axes are numbered from the last, so that those of a reduction can
/// be put in front without moving the others.
class Vectorizer {
 public:
  Vectorizer(Emitter& emitter, const loop::Kernel& kernel);

  /// A buffer's contents, which are zeros before the first store.
  Expr contentsOf(const loop::Buffer& buffer);
  void setContents(const loop::Buffer& buffer, const Expr& tensor);
  /// Binds a variable to a scalar, or as a `let` does.
  void setVariable(const loop::Scalar& var, const Expr& value);
  void let(const loop::Scalar& var, const loop::Scalar& value);
  /// Gives a `let` to what the statements read from before, so that no loop around them computes it anew.
  void bindInputsOf(std::span<const loop::Stmt> block);
  /// Notes a buffer that is written once, whose elements can be worked out now if they are constants.
  void noteFinal(const loop::Buffer& buffer);

  /// Runs `body` with these axes in front of the grid.
  void within(const loop::Index& vars, const loop::Index& extents, FunctionRef<void()> body);
  Expr valueOf(const loop::Scalar& value) { return spread(folder_(value)); }
  Exprs valuesOf(const loop::Index& values);
  /// The value in the shape of the whole grid.
  Expr filled(const loop::Scalar& value);

 private:
  using AxisSet = uint64_t;
  /// For each axis of a tensor, the axis of the grid that it runs along, or `kUnit` if its extent is 1.
  using Labels = std::vector<int>;
  static constexpr int kUnit = -1;

  struct Axis {
    loop::Scalar var;
    loop::Scalar extent;
    Expr size;
  };
  struct Dependence {
    AxisSet axes = 0;
    /// It reads only constants, and variables of loops that have constant extents.
    bool isConstant = true;
    bool loads = false;
  };
  struct Known {
    /// Held so that the address is not used again.
    loop::Scalar scalar;
    std::optional<Dependence> dependence;
    Expr tensor;
  };

  int positionOf(const loop::Scalar& var) const;
  Dependence dependenceOf(const loop::Scalar& value);
  Expr spread(const loop::Scalar& value);
  Expr compute(const loop::Scalar& value);
  Expr operation(const loop::Scalar& value);
  Expr table(const loop::Scalar& value, AxisSet axes);
  Expr load(const loop::Scalar& value);
  Expr pick(const Expr& tensor, int axis, const loop::Scalar& index, const loop::Scalar& extent,
            Labels& labels);
  Expr reduction(const loop::Scalar& value);
  Expr contraction(const loop::Scalar& product, AxisSet summed);

  static Labels labelsOf(AxisSet axes);
  /// The labels of a tensor of this rank that broadcasts to the grid.
  static Labels alignedLabels(AxisSet axes, int rank);
  Expr arranged(const Expr& tensor, const Labels& have, const Labels& want);
  Expr aligned(const Expr& tensor, const Labels& have);
  /// The value with these axes, in this order, among which are all that it varies along.
  Expr along(const loop::Scalar& value, const Labels& labels);
  Exprs sizesOf(const Labels& labels) const;

  Emitter& e_;
  std::vector<Axis> grid_;
  loop::Simplifier simplifier_;
  /// Puts in what is known to be constant, and takes out what ONNX cannot say.
  loop::Rewriter folder_;
  PointerMap<std::pair<loop::Buffer, Expr>> buffers_;
  PointerSet params_;
  PointerMap<Known> variables_;
  /// Holds only while the grid and the buffers stay as they are.
  PointerMap<Known> memo_;
};

}  // namespace baton::onnx::lower
