// The calls that hold sizes of their own, of Relay's operators or of ONNX's, and how they are given others.
#pragma once

#include <optional>

#include "core/ir/expr.h"
#include "core/ir/extent.h"

namespace baton {

/// A call that gives its first argument's elements, in the same order, another shape.
bool isView(const ExprNode& node);
/// A call that stretches its first argument to a shape, or fills one.
bool isBroadcast(const Call& call);
bool isFill(const Call& call);
/// A call that resamples an image to a size, and not by a factor.
bool isResizeToSize(const Call& call);

/// Makes calls whose results have given shapes. Open extents are read from the `witnesses`, which are tensors
/// that are in scope.
class ShapeWriter {
 public:
  ShapeWriter(Exprs witnesses, bool writesOnnx) : witnesses_(std::move(witnesses)), writesOnnx_(writesOnnx) {}

  /// The call, which is one of the above, on these arguments and with a result of this shape. Null if that
  /// cannot be said.
  Expr withShape(const Call& call, Exprs args, const Shape& shape) const;
  Expr broadcast(const Expr& data, const Shape& shape) const;
  /// A view that stands in the place of `call`, or beside it.
  Expr reshape(const Call& call, const Expr& data, const Shape& shape) const;

 private:
  Expr vectorOf(const Shape& shape) const;
  Expr fill(const Call& call, Exprs args, const Shape& shape) const;
  Expr resize(const Call& call, Exprs args, const Shape& shape) const;

  Exprs witnesses_;
  bool writesOnnx_;
};

/// A slice on these arguments that still goes to the end of each axis whose old end it names. Null for any
/// other call.
Expr withOpenEnds(const Call& call, Exprs args);

}  // namespace baton
