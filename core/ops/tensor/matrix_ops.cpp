// The diagonals and triangles of matrices.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

void relateTrilu(OpContext& ctx) {
  ctx.tensorOfRank(1, 0);
  beyondTvm([&] { ctx.result(ctx.tensorOfRankAtLeast(0, 2)); });
}

void lowerTrilu(Lowering& k) {
  const Buffer& data = k.arg(0);
  k.define([&](const Index& at) {
    const Scalar diagonal = at.back() - at[at.size() - 2], border = cast(kInt64, k.arg(1)());
    return select(k.flag("upper") ? diagonal >= border : diagonal <= border, data.at(at),
                  Scalar::ofInteger(data.dtype(), 0));
  });
}

/// Diagonal 0 is the main one, and positive ones lie above it.
Scalar diagonalLength(const Index& shape, const Scalar& diagonal) {
  return min(shape[shape.size() - 2] + min(diagonal, 0), shape.back() - max(diagonal, 0));
}

void relateSetDiagonal(OpContext& ctx) {
  const TensorInfo input = ctx.tensorOfRankAtLeast(0, 2), diagonal = ctx.tensorOfRankAtLeast(1, 1);
  const Scalar low = ctx.integer("k1"), high = ctx.integer("k2");
  ctx.require(low <= high, Fault::InvalidAttribute, onAttr("k2"), "`k2` is {}, which is below `k1`, {}", high,
              low);
  for (const char* attr : {"k1", "k2"}) {
    ctx.require(ctx.integer(attr) == 0 || diagonalLength(input.shape, ctx.integer(attr)) > 0,
                Fault::InvalidAttribute, onAttr(attr).with(0), "shape {} has no diagonal {}",
                shapeText(input.shape), ctx.integer(attr));
  }
  Index shape = entries(input.shape, 0, input.rank() - 2);
  if (!same(low, high)) shape.push_back(high - low + 1);
  const Scalar longest = diagonalLength(input.shape, clamp(0, low, high));
  // Relay accepts rows that are longer than any diagonal.
  shape.push_back(max(diagonal.dim(-1), longest));
  ctx.expect(1, {shape, input.dtype}, "a row for each diagonal of each matrix", 0);
  ctx.result(input);
}

void lowerSetDiagonal(Lowering& k) {
  const Buffer &input = k.arg(0), &values = k.arg(1);
  const int64_t low = k.integer("k1"), high = k.integer("k2");
  k.define([&](const Index& at) {
    const Scalar &row = at[at.size() - 2], &column = at.back(), diagonal = column - row;
    Index source = entries(at, 0, at.size() - 2);
    Scalar position = min(row, column);
    if (low != high) {
      source.push_back(high - diagonal);
      const Scalar atRight =
          select(diagonal >= 0, k.flag("super_diag_right_align"), k.flag("sub_diag_right_align"));
      position = position + select(atRight, values.dim(-1) - diagonalLength(input.shape(), diagonal), 0);
    }
    return when(diagonal >= low && diagonal <= high, values.at(concatenated(source, {position})),
                input.at(at));
  });
}

}  // namespace

void add_matrix_ops(OperatorSet& operators) {
  operators.add({
      .name = "trilu",
      .doc = "Keeps a triangle of each matrix and zeroes the rest.",
      .args =
          {{"data", "Tensor whose last two axes are matrices."},
           {"k",
            "Scalar: the outermost diagonal to keep. 0 is the main one, and positive ones lie above it."}},
      .attrsClass = "relay.attrs.TriluAttrs",
      .attrs = {{"upper", AttrKind::Bool, true, "Keeps the upper triangle, not the lower."}},
      .fusion = Fusion::Injective,
      .relate = relateTrilu,
      .lower = lowerTrilu,
  });
  operators.add({
      .name = "matrix_set_diag",
      .doc = "A copy of each matrix with a band of diagonals replaced.",
      .args = {{"input", "Tensor whose last two axes are matrices."},
               {"diagonal",
                "For each matrix, the new diagonal, or one row for each from `k2` down to `k1`."}},
      .attrsClass = "relay.attrs.MatrixSetDiagAttrs",
      .attrs = {{"k1", AttrKind::Int, 0,
                 "The lowest diagonal. 0 is the main one, and positive ones lie above it."},
                {"k2", AttrKind::Int, 0, "The highest diagonal."},
                {"super_diag_right_align", AttrKind::Bool, true,
                 "Short diagonals above the main one are at the end of their rows, not the start."},
                {"sub_diag_right_align", AttrKind::Bool, false, "The same for those below it."}},
      .fusion = Fusion::Injective,
      .relate = relateSetDiagonal,
      .lower = lowerSetDiagonal,
  });
}

}  // namespace baton::ops
