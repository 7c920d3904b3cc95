// Operators that apply a vector along one axis.
#include "core/ops/nn/indexing.h"

namespace baton::ops {
namespace {

void relate(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const Scalar& extent = data.dim(ctx.axis("axis", data.rank()));
  // Along an axis whose extent is `?`, TVM repeats a single value.
  const bool repeats = !extent.isConstant() && ctx.known(1) && ctx.tensor(1).size().is(1);
  ctx.expect(1, {{repeats ? Scalar(1) : extent}, data.dtype}, "one value for each position on `axis`", 0);
  ctx.result(data);
}

void lower(Lowering& k, Scalar (*combine)(const Scalar&, const Scalar&)) {
  const Buffer &data = k.arg(0), &vector = k.arg(1);
  const int axis = k.axis("axis", data.rank());
  k.define([&](const Index& at) { return combine(data.at(at), vector(vector.size().is(1) ? 0 : at[axis])); });
}

Scalar sloped(const Scalar& value, const Scalar& slope) { return select(value > 0, value, value * slope); }

}  // namespace

void add_bias_add_ops(OperatorSet& operators) {
  operators.add({
      .name = "nn.bias_add",
      .doc = "Adds a vector along one axis of a tensor.",
      .args = {{"data", "Tensor of rank 1 or more."}, {"bias", "One value for each position on `axis`."}},
      .attrsClass = "relay.attrs.BiasAddAttrs",
      // Relay defaults this axis to 1 (channels in NCHW), not -1; printed models may omit it.
      .attrs = {{"axis", AttrKind::Int, 1,
                 "Axis of `data` that `bias` runs along; negative counts from the end."}},
      .fusion = Fusion::Broadcast,
      .relate = relate,
      .lower = [](Lowering& k) { lower(k, loop::operator+); },
  });
  operators.add({
      .name = "nn.prelu",
      .doc = "Multiplies each negative element by its channel's slope.",
      .args = {{"data", "Tensor of rank 1 or more."}, {"alpha", "One slope for each position on `axis`."}},
      .attrsClass = "relay.attrs.PReluAttrs",
      .attrs = {{"axis", AttrKind::Int, 1, "Axis of `data` that `alpha` runs along."}},
      .fusion = Fusion::Broadcast,
      .relate = relate,
      .lower = [](Lowering& k) { lower(k, sloped); },
  });
}

}  // namespace baton::ops
