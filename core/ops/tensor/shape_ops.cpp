// Shapes and positions as values.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

void relateShapeOf(OpContext& ctx) {
  // Relay describes a scalar by a scalar, not by an empty vector.
  const int rank = ctx.tensor(0).rank();
  ctx.result({rank == 0 ? Index() : Index{rank}, ctx.dtype("dtype", kInt32)});
}

void lowerShapeOf(Lowering& k) {
  k.define([&](const Index& at) { return at.empty() ? 0 : entryAt(k.arg(0).shape(), at[0]); });
}

template <size_t Rank>
void relateSize(OpContext& ctx) {
  ctx.tensor(0);
  ctx.result({Index(Rank, Scalar(1)), ctx.dtype("dtype", kInt32)});
}

void relateUnravelIndex(OpContext& ctx) {
  const TensorInfo indices = ctx.tensor(0);
  ctx.requireInteger(0);
  ctx.requireInteger(1);
  if (indices.rank() > 1) ctx.tensorOfRank(0, 1);
  ctx.result({concatenated(ctx.tensorOfRank(1, 1).shape, indices.shape), indices.dtype});
}

void lowerUnravelIndex(Lowering& k) {
  const Buffer &indices = k.arg(0), &shape = k.arg(1);
  const Buffer strides = k.compute(shape.shape(), [&](const Index& at) {
    return reduce(Opcode::Mul, shape.shape(), [&](const Index& other) {
      return select(other[0] > at[0], cast(kInt64, shape.at(other)), 1);
    });
  });
  k.define([&](const Index& at) {
    const Scalar position = cast(kInt64, indices.at(entriesFrom(at, 1))), extent = cast(kInt64, shape(at[0]));
    return k.checked(extent > 0, floorMod(floorDiv(position, strides(at[0])), extent),
                     "an extent is not positive");
  });
}

}  // namespace

void add_shape_ops(OperatorSet& operators) {
  const AttrSpec dtype{"dtype", AttrKind::DType, "", "Element type of the result; int32 if empty."};
  OpDef shapeOf{
      .name = "shape_of",
      .doc = "A vector of the extents of a tensor.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.ShapeOfAttrs",
      .attrs = {dtype},
      .relate = relateShapeOf,
      .lower = lowerShapeOf,
  };
  operators.add(shapeOf);
  shapeOf.name = "vm.shape_of";
  shapeOf.doc = "`shape_of` as an instruction of TVM's virtual machine.";
  shapeOf.args.front().name = "tensor";
  operators.add(shapeOf);

  OpDef size{
      .name = "ndarray_size",
      .doc = "The number of elements of a tensor, as a scalar.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.NdarraySizeAttrs",
      .attrs = {dtype},
      .relate = relateSize<0>,
      .lower = [](Lowering& k) { k.define([&](const Index& /*at*/) { return k.arg(0).size(); }); },
  };
  operators.add(size);
  size.relate = relateSize<1>;
  operators.add(
      formerName(size, "contrib.ndarray_size", "TVM 0.6's `ndarray_size`, which gives a vector of one."));

  operators.add({
      .name = "unravel_index",
      .doc = "Turns row-major positions into indices; row i of the result is for axis i.",
      .args = {{"data", "A position, or a vector of them."},
               {"shape", "Vector of the extents that they lie in."}},
      .fusion = Fusion::Injective,
      .relate = relateUnravelIndex,
      .lower = lowerUnravelIndex,
  });
}

}  // namespace baton::ops
