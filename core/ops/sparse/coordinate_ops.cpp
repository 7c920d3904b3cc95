// Sparse tensors held as a list of indices and a list of values.
#include "core/ops/nn/indexing.h"
#include "core/ops/sparse/buckets.h"

namespace baton::ops {
namespace {

void relateToDense(OpContext& ctx, const Index& shape) {
  const TensorInfo indices = ctx.tensor(0), values = ctx.tensor(1);
  ctx.requireInteger(0);
  ctx.require(indices.rank() <= 2, Fault::RankMismatch, onArg(0),
              "`sparse_indices` must have rank 2 or less, but has shape {}", shapeText(indices.shape));
  const Scalar axes = indices.rank() == 2 ? indices.dim(1) : Scalar(1);
  ctx.require(axes == shape.size(), Fault::ShapeMismatch, onArg(0),
              "each index has {} entries, but the result has rank {}", axes, shape.size());
  if (values.rank() > 0)
    ctx.expect(1, {{indices.rank() > 0 ? indices.dim(0) : 1}, values.dtype}, "a value for each index", 0);
  ctx.expect(2, {{}, ctx.tensor(2).dtype}, "a scalar");
  ctx.result({shape, values.dtype});
}

void lowerToDense(Lowering& k) {
  const Buffer &indices = k.arg(0), &values = k.arg(1);
  const Buffer dense = k.define([&](const Index& /*at*/) { return k.arg(2)(0); });
  k.loop(indices.rank() > 0 ? indices.dim(0) : 1, [&](const Scalar& entry) {
    Index at;
    Scalar inside = true;
    for (int axis = 0; axis < dense.rank(); ++axis) {
      at.push_back(cast(kInt64, indices(entry * dense.rank() + axis)));
      inside = inside && inRange(at.back(), dense.dim(axis));
    }
    k.store(dense, at, values(values.rank() == 0 ? 0 : entry), inside);
  });
}

void relateFillEmptyRows(OpContext& ctx) {
  const TensorInfo indices = ctx.tensorOfRank(0, 2);
  ctx.requireInteger(0);
  ctx.expect(1, {{indices.dim(0)}, ctx.tensor(1).dtype}, "a value for each index", 0);
  ctx.expect(2, {{indices.dim(1)}, ctx.tensor(2).dtype}, "an extent for each axis", 0);
  ctx.require(indices.dim(1) > 0, Fault::ShapeMismatch, onArg(0), "an index must have a row");
  soleValue(ctx, 3);
  const Scalar any = Scalar::unknown();
  ctx.results({{{any, indices.dim(1)}, kInt64}, {{any}, kInt64}, {{any}, kInt64}});
}

void lowerFillEmptyRows(Lowering& k) {
  const Buffer& indices = k.arg(0);
  const Scalar &axes = indices.dim(1), rows = k.let(max(cast(kInt64, k.arg(2)(0)), 0), "rows");
  const Buckets buckets(k, indices.dim(0), rows, [&](const Scalar& entry) { return indices(entry, 0); }, 1);
  const Scalar total = k.let(buckets.starts(rows), "total");
  const Buffer newIndices = k.allocate({total, axes}, kInt64, "out"),
               newValues = k.allocate({total}, kInt64, "out");
  k.loop(rows, [&](const Scalar& row) {
    k.loop(axes, [&](const Scalar& axis) {
      k.store(newIndices, {buckets.starts(row), axis}, select(axis == 0, row, 0));
    });
    k.store(newValues, {buckets.starts(row)}, k.arg(3)(0));
  });
  k.loop(indices.dim(0), [&](const Scalar& entry) {
    const Scalar place = k.let(buckets.places(entry), "place");
    k.loop(axes,
           [&](const Scalar& axis) { k.store(newIndices, {place, axis}, indices(entry, axis), place >= 0); });
    k.store(newValues, {place}, k.arg(1)(entry), place >= 0);
  });
  k.yield(newIndices);
  k.yield(newValues);
  k.yield(k.compute({rows}, [&](const Index& at) { return cast(kInt64, buckets.sizes.at(at) == 0); }, "out"));
}

void relateReshape(OpContext& ctx) {
  const TensorInfo indices = ctx.tensorOfRank(0, 2), shape = ctx.tensorOfRank(2, 1);
  for (int arg = 0; arg < 3; ++arg) ctx.requireInteger(arg);
  ctx.expect(1, {{indices.dim(1)}, ctx.tensor(1).dtype}, "an extent for each axis", 0);
  ctx.results({{{indices.dim(0), shape.dim(0)}, indices.dtype}, shape});
}

/// The product of a vector's entries from `first` on.
Scalar productFrom(const Buffer& extents, const Scalar& first) {
  return reduce(Opcode::Mul, {extents.dim(0) - first},
                [&](const Index& r) { return cast(kInt64, extents(first + r[0])); });
}

void lowerReshape(Lowering& k) {
  const Buffer &indices = k.arg(0), &before = k.arg(1), &after = k.arg(2);
  const Scalar inferred = k.let(productFrom(before, 0) / abs(productFrom(after, 0)), "inferred");
  const Buffer shape = k.compute(after.shape(), [&](const Index& at) {
    return select(after.at(at) == -1, inferred, cast(kInt64, after.at(at)));
  });
  k.require(productFrom(shape, 0) == productFrom(before, 0), Fault::InvalidArgument, onArg(2),
            "the new shape does not have as many elements as the old one");
  const auto stridesOf = [&](const Buffer& extents) {
    return k.compute(
        extents.shape(), [&](const Index& at) { return productFrom(extents, at[0] + 1); }, "strides");
  };
  const Buffer oldStrides = stridesOf(before), newStrides = stridesOf(shape);
  k.define([&](const Index& at) {
    const Scalar flat =
        sum({before.dim(0)}, [&](const Index& r) { return indices(at[0], r[0]) * oldStrides(r[0]); });
    return flat / newStrides(at[1]) % shape(at[1]);
  });
  defineCopy(k, shape);
}

}  // namespace

void add_coordinate_ops(OperatorSet& operators) {
  OpDef toDense{
      .name = "sparse_to_dense",
      .doc =
          "Makes a dense tensor from indices and values. The last duplicate wins, and an index out of range "
          "is ignored.",
      .args = {{"sparse_indices",
                "Matrix with an index in each row; for a result of rank 1, also a vector or a scalar."},
               {"sparse_values", "A value for each index, or a scalar for all."},
               {"default_value", "Scalar for every other element."}},
      .attrsClass = "relay.attrs.SparseToDenseAttrs",
      .attrs = {{"output_shape", AttrKind::Ints, kRequired, "Shape of the result."}},
      .relate = [](OpContext& ctx) { relateToDense(ctx, shapeAttr(ctx, "output_shape")); },
      .lower = lowerToDense,
  };
  operators.add(toDense);
  toDense.args.push_back({"output_shape", "Vector that holds the shape of the result."});
  operators.add({
      .name = "dyn.sparse_to_dense",
      .doc = "A `sparse_to_dense` whose shape is a tensor.",
      .args = toDense.args,
      .relate = [](OpContext& ctx) { relateToDense(ctx, integerValues(ctx, 3)); },
      .lower = lowerToDense,
  });
  const ArgSpec indices{"sparse_indices", "Matrix with an index in each row."};
  operators.add({
      .name = "sparse_fill_empty_rows",
      .doc = "Gives each empty row of a sparse tensor one entry. Gives the indices, the values, and 1 for "
             "each row "
             "that was empty, all as int64.",
      .args = {indices,
               {"sparse_values", "A value for each index."},
               {"dense_shape", "Shape of the dense tensor."},
               {"default_value", "Value of each new entry."}},
      .relate = relateFillEmptyRows,
      .lower = lowerFillEmptyRows,
  });
  operators.add({
      .name = "sparse_reshape",
      .doc = "Reshapes a sparse tensor. Gives its new indices, and its new shape.",
      .args = {indices,
               {"prev_shape", "Shape of the dense tensor."},
               {"new_shape", "The new shape; one extent may be -1."}},
      .relate = relateReshape,
      .lower = lowerReshape,
  });
}

}  // namespace baton::ops
