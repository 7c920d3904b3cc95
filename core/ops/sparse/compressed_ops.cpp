// Sparse matrices in compressed rows, of single elements (CSR) or of blocks (BSR).
#include "core/ops/attributes.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/nn/layout.h"
#include "core/ops/sparse/buckets.h"

namespace baton::ops {
namespace {

/// Checks the values, columns and row starts at argument `first` and after it. Gives the number of rows.
Scalar checkCompressed(OpContext& ctx, int first, int greatestRank) {
  const TensorInfo values = ctx.tensorOfRankAtLeast(first, 1), starts = ctx.tensorOfRank(first + 2, 1);
  if (values.rank() > greatestRank) ctx.tensorOfRank(first, greatestRank);
  ctx.expect(first + 1, {{values.dim(0)}, ctx.tensor(first + 1).dtype}, "a column for each entry", first);
  ctx.requireInteger(first + 1);
  ctx.requireInteger(first + 2);
  ctx.require(starts.dim(0) > 0, Fault::ShapeMismatch, onArg(first + 2), "`sparse_indptr` is empty");
  return (starts.dim(0) - 1) * (values.rank() > 1 ? values.dim(1) : 1);
}

/// A compressed matrix whose row starts are held within its entries, whatever they say.
class Compressed {
 public:
  Compressed(const Lowering& k, int first)
      : k_(k), values_(k.arg(first)), columns_(k.arg(first + 1)), starts_(k.arg(first + 2)) {}

  Scalar start(const Scalar& blockRow) const {
    return clamp(cast(kInt64, starts_(blockRow)), 0, values_.dim(0));
  }
  Scalar length(const Scalar& blockRow) const { return max(start(blockRow + 1) - start(blockRow), 0); }
  Scalar column(const Scalar& entry, const Scalar& columns, const Scalar& within = 0) const {
    const Scalar column = cast(kInt64, columns_(entry)) * blockExtent(2) + within;
    return k_.checked(inRange(column, columns), column,
                      "column {} is out of range for a sparse matrix with {} columns", column, columns);
  }

  /// The product of one row with a dense vector of length `columns`, whose reads must be masked.
  Scalar dot(const Scalar& row, const Scalar& columns, FunctionRef<Scalar(const Scalar&)> dense) const {
    const DType dtype = sumType(k_.output().dtype);
    const Scalar blockRow = row / blockExtent(1);
    return sum({length(blockRow), blockExtent(2)}, [&](const Index& r) {
      const Scalar entry = start(blockRow) + r[0];
      const Scalar value = values_.at(entries({entry, row % blockExtent(1), r[1]}, 0, values_.rank()));
      return cast(dtype, value) * cast(dtype, dense(column(entry, columns, r[1])));
    });
  }

 private:
  Scalar blockExtent(int axis) const { return axis < values_.rank() ? values_.dim(axis) : 1; }

  const Lowering& k_;
  Buffer values_;
  Buffer columns_;
  Buffer starts_;
};

void relateDense(OpContext& ctx) {
  const TensorInfo dense = ctx.tensorOfRank(0, 2);
  const Scalar rows = checkCompressed(ctx, 1, 3);
  ctx.result({ctx.flag("sparse_lhs") ? Index{rows, dense.dim(0)} : Index{dense.dim(0), rows}, dense.dtype});
}

void lowerDense(Lowering& k) {
  const Buffer& dense = k.arg(0);
  const int sparseAxis = k.flag("sparse_lhs") ? 0 : 1;
  k.define([&](const Index& at) {
    return Compressed(k, 1).dot(at[sparseAxis], dense.dim(1), [&](const Scalar& column) {
      return dense.atOr({at[1 - sparseAxis], column}, 0);
    });
  });
}

void relateConvolution(OpContext& ctx) {
  const LayoutView view = LayoutView::ofAttr(ctx, "layout", "NCHW");
  extentsAttr(ctx, "kernel_size", 2);
  ctx.result({view.storedShape(withEntry(view.shapeOfArg(ctx, 0), 1, checkCompressed(ctx, 1, 3))),
              ctx.tensor(0).dtype});
}

/// A column of the weight is a channel and a tap, in the order that the data's layout has them.
void lowerConvolution(Lowering& k) {
  const LayoutView view = LayoutView::ofAttr(k, "layout", "NCHW");
  const Index kernel = extentsAttr(k, "kernel_size", 2);
  const Index patch = view.storedShape({1, view.logicalShape(k.arg(0).shape())[1], kernel[0], kernel[1]});
  view.define(k, [&](const Index& at) {
    return Compressed(k, 1).dot(at[1], product(patch), [&](const Scalar& column) {
      const Index tap = view.logicalIndex(unflatten(column, patch));
      const Index source{at[0], tap[1], at[2] + tap[2] - kernel[0] / 2, at[3] + tap[3] - kernel[1] / 2};
      return k.arg(0).atOr(view.storedIndex(source), 0);
    });
  });
}

void relateAdd(OpContext& ctx) {
  const TensorInfo dense = ctx.tensorOfRank(0, 2);
  const Scalar rows = checkCompressed(ctx, 1, 1);
  ctx.requireSameDtype(1, 0);
  ctx.require(rows == dense.dim(0), Fault::ShapeMismatch, onArg(3).with(0),
              "the sparse matrix has {} rows, but the dense one has {}", rows, dense.dim(0));
  ctx.result(dense);
}

void lowerAdd(Lowering& k) {
  const Compressed sparse(k, 1);
  const Buffer out = defineCopy(k, k.arg(0));
  k.forEach({out.dim(0)}, [&](const Index& row) {
    k.loop(sparse.length(row[0]), [&](const Scalar& i) {
      const Scalar entry = sparse.start(row[0]) + i,
                   column = k.let(sparse.column(entry, out.dim(1)), "column");
      k.store(out, {row[0], column}, out.atOr({row[0], column}, 0) + k.arg(1)(entry),
              inRange(column, out.dim(1)));
    });
  });
}

void relateTranspose(OpContext& ctx) {
  checkCompressed(ctx, 0, 1);
  ctx.results({ctx.tensor(0), ctx.tensor(1), ctx.tensor(2)});
}

void lowerTranspose(Lowering& k) {
  const Compressed sparse(k, 0);
  const Scalar rows = k.arg(2).dim(0) - 1;
  const Buckets buckets(k, k.arg(0).dim(0), rows, [&](const Scalar& entry) { return k.arg(1)(entry); });
  const auto zero = [](const Index& /*at*/) { return Scalar(0); };
  const Buffer values = k.define(zero), columns = k.define(zero);
  k.loop(rows, [&](const Scalar& row) {
    k.loop(sparse.length(row), [&](const Scalar& i) {
      const Scalar entry = sparse.start(row) + i, place = k.let(buckets.places(entry), "place");
      k.store(values, {place}, k.arg(0)(entry), place >= 0);
      k.store(columns, {place}, row, place >= 0);
    });
  });
  defineCopy(k, buckets.starts);
}

std::vector<ArgSpec> compressedArgs(std::vector<ArgSpec> dense) {
  dense.insert(dense.end(),
               {{"sparse_data", "The sparse matrix's entries: elements, or blocks of one shape."},
                {"sparse_indices", "The column of each entry."},
                {"sparse_indptr", "The first entry of each row, and then the number of entries."}});
  return dense;
}

}  // namespace

void add_compressed_ops(OperatorSet& operators) {
  OpDef dense{
      .name = "nn.sparse_dense",
      .doc = "Multiplies a dense matrix by the transpose of a sparse one.",
      .args = compressedArgs({{"dense_data", "Dense matrix."}}),
      .attrsClass = "relay.attrs.SparseDenseAttrs",
      .attrs = {{"sparse_lhs", AttrKind::Bool, false,
                 "Multiplies the sparse matrix by the transpose of the dense one instead."}},
      .relate = relateDense,
      .lower = lowerDense,
  };
  operators.add(dense);
  dense.name = "nn.internal.sparse_dense_padded";
  dense.doc = "An `nn.sparse_dense` whose rows a back end has padded with zeros.";
  operators.add(dense);
  operators.add({
      .name = "nn.sparse_conv2d",
      .doc = "A 2-D convolution that keeps the image's size, whose weight is a sparse matrix with a row for "
             "each "
             "output channel.",
      .args = compressedArgs({{"dense_data", "Batch of images, in `layout`."}}),
      .attrsClass = "relay.attrs.SparseConv2DAttrs",
      .attrs = {{"layout", AttrKind::String, "NHWC", "Order of the axes.", {"NHWC", "NCHW"}},
                {"kernel_size", AttrKind::Ints, repeated(2, 1), "Taps on each spatial axis."}},
      .relate = relateConvolution,
      .lower = lowerConvolution,
  });
  operators.add({
      .name = "nn.sparse_add",
      .doc = "Adds a sparse matrix to a dense one.",
      .args = compressedArgs({{"dense_data", "Dense matrix."}}),
      .relate = relateAdd,
      .lower = lowerAdd,
  });
  operators.add({
      .name = "nn.sparse_transpose",
      .doc = "Transposes a square sparse matrix. Gives its entries, their columns and its row starts.",
      .args = compressedArgs({}),
      .attrsClass = "relay.attrs.SparseTransposeAttrs",
      .relate = relateTranspose,
      .lower = lowerTranspose,
  });
}

}  // namespace baton::ops
