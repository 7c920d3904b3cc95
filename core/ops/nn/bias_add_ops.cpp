// Adding a vector along one axis.
#include "core/ops/lowering.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

void relate(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const int axis = ctx.axis("axis", data.rank());
  ctx.expect(1, {{data.dim(axis)}, data.dtype}, "one value for each position on `axis`", 0);
  ctx.result(data);
}

void lower(Lowering& k) {
  const Buffer &data = k.arg(0), &bias = k.arg(1);
  const int axis = k.axis("axis", data.rank());
  k.define([&](const Index& at) { return data.at(at) + bias(at[axis]); });
}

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
      .lower = lower,
  });
}

}  // namespace baton::ops
