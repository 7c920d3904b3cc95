// A contraction seen as a batch of matrix products, whose operands may be any expressions.
#pragma once

#include <optional>

#include "compiler/schedule/gpu/grid.h"

namespace baton::gpu {

struct Operand {
  /// In the type that it is multiplied in.
  Scalar value;
  /// The rows or columns that are its own, and the axes that are summed over.
  Axes own, depth;
  /// Whether each vector along the depth is one aligned load, which needs no arithmetic.
  bool isCopied = false;
  /// Whether its memory runs along its own axes instead.
  bool isTransposed = false;
  /// Whether it reads only weights.
  bool isConstant = false;

  Scalar at(Point batch, const Scalar& position, const Scalar& step) const {
    return batch.at(own, position).at(depth, step)(value);
  }
};

struct ProductExtents {
  Scalar batch, rows, columns, depth;

  bool isStatic() const {
    return batch.isConstant() && rows.isConstant() && columns.isConstant() && depth.isConstant();
  }
};

/// What a tiling is planned for. It computes any other size too, up to the greatest depth.
struct ProductSize {
  int64_t batch, rows, columns, depth;
  /// The most that the depth can be.
  int64_t greatestDepth;
};

struct MatrixProduct {
  /// The node in the nest's value.
  Scalar reduction;
  Axes batch;
  /// The nest's last axis is on the right, if it is on either side.
  Operand left, right;
  ProductExtents extents;
  /// An open extent is at its smallest until a schedule plans for another size.
  ProductSize size{};
  bool onTensorCores = false;

  DType operandType() const { return left.value.dtype(); }
  DType sumType() const { return reduction.dtype(); }
};

/// Nothing if the nest is no contraction, or one too thin to gain from tiles. Constant operands are packed.
std::optional<MatrixProduct> findMatrixProduct(Grid& grid, const Nest& nest);

}  // namespace baton::gpu
