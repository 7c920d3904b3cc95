// Activations, softmax and dropout.
#include "core/ops/attributes.h"
#include "core/ops/lowering.h"
#include "core/ops/nn/rows.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

void lowerLeakyRelu(Lowering& k) {
  k.define([&](const Index& at) {
    const Scalar value = k.arg(0).at(at);
    return select(value > 0, value, value * cast(value.dtype(), k.real("alpha")));
  });
}

void relateSoftmax(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  ctx.axis("axis", data.rank());
  beyondTvm([&] { ctx.requireFloat(0); });
  ctx.result(data);
}

/// `log(sum(exp(shifted)))` for each row. The maximum's term, 1, is kept apart so that it cannot swamp the
/// rest.
Buffer logSumExp(Lowering& k, const Rows& rows, loop::IndexFn shifted) {
  const auto lesser = [&](const Index& at) { return select(shifted(at) == 0.0, 0.0, exp(shifted(at))); };
  const auto greatest = [&](const Index& at) { return cast(kInt32, shifted(at) == 0.0); };
  const Buffer sums = rows.fold(k, Opcode::Add, lesser, "sum"),
               ties = rows.fold(k, Opcode::Add, greatest, "ties");
  return k.compute(
      sums.shape(),
      [&](const Index& at) {
        const Scalar rest = sums.at(at) + (ties.at(at) - 1), total = 1.0 + rest;
        return select(total == 1.0, rest, log(total) * rest / (total - 1.0));
      },
      "log");
}

void lowerSoftmax(Lowering& k, bool logarithm) {
  const Buffer& data = k.arg(0);
  const Rows rows{data.shape(), {k.axis("axis", data.rank())}};
  const auto value = [&](const Index& at) { return widened(data.at(at)); };
  const Buffer maximum = rows.fold(k, Opcode::Max, value, "max");
  const auto shifted = [&](const Index& at) { return value(at) - rows.read(maximum, at); };
  if (logarithm) {
    const Buffer offset = logSumExp(k, rows, shifted);
    k.define([&](const Index& at) { return shifted(at) - rows.read(offset, at); });
    return;
  }
  const Buffer powers = k.compute(data.shape(), [&](const Index& at) { return exp(shifted(at)); }, "exp");
  const Buffer total = rows.fold(k, Opcode::Add, [&](const Index& at) { return powers.at(at); }, "sum");
  const Buffer scale = k.compute(total.shape(), [&](const Index& at) { return 1.0 / total.at(at); }, "scale");
  k.define([&](const Index& at) { return powers.at(at) * rows.read(scale, at); });
}

OpDef softmax(std::string_view name, std::string_view doc, bool logarithm) {
  return {.name = name,
          .doc = doc,
          .args = {{"data", "Tensor of floats."}},
          .attrsClass = "relay.attrs.SoftmaxAttrs",
          .attrs = {{"axis", AttrKind::Int, -1, "Axis along which the values are normalised."}},
          .fusion = Fusion::Reduction,
          .role = logarithm ? FusionRole::None : FusionRole::Softmax,
          .relate = relateSoftmax,
          .lower = [logarithm](Lowering& k) { lowerSoftmax(k, logarithm); }};
}

void relateDropout(OpContext& ctx) {
  const double rate = ctx.real("rate");
  ctx.require(rate >= 0 && rate <= 1, Fault::InvalidAttribute, onAttr("rate"),
              "`rate` is {}, but must be from 0 to 1", rate);
  ctx.results({ctx.tensor(0), ctx.tensor(0)});
}

void lowerDropout(Lowering& k) {
  defineCopy(k, k.arg(0));
  k.define([](const Index& /*at*/) { return Scalar(1); });
}

}  // namespace

void add_activation_ops(OperatorSet& operators) {
  operators.add({
      .name = "nn.relu",
      .doc = "Replaces each negative element with 0.",
      .args = {{"data", "Tensor of any shape."}},
      .fusion = Fusion::Elementwise,
      .relate = relateSameTensor,
      .lower = [](Lowering& k) { k.define([&](const Index& at) { return max(k.arg(0).at(at), 0); }); },
  });
  operators.add({
      .name = "nn.leaky_relu",
      .doc = "Multiplies each negative element by a fixed slope.",
      .args = {{"data", "Tensor of any shape."}},
      .attrsClass = "relay.attrs.LeakyReluAttrs",
      .attrs = {{"alpha", AttrKind::Float, 0.25, "Slope below zero."}},
      .fusion = Fusion::Elementwise,
      .relate = relateSameTensor,
      .lower = lowerLeakyRelu,
  });
  operators.add(softmax("nn.softmax", "Turns scores into probabilities that sum to 1 along an axis.",
                        /*logarithm=*/false));
  operators.add(softmax("nn.fast_softmax", "An `nn.softmax` that may use an approximate exponential.",
                        /*logarithm=*/false));
  operators.add(softmax("nn.log_softmax", "Gives the logarithm of `nn.softmax`, without its underflow.",
                        /*logarithm=*/true));
  operators.add({
      .name = "nn.dropout",
      .doc = "Dropout at inference: gives the data unchanged, and a mask of ones.",
      .args = {{"data", "Tensor of any shape."}},
      .attrsClass = "relay.attrs.DropoutAttrs",
      .attrs = {{"rate", AttrKind::Float, 0.5, "Share of the elements that training would drop."}},
      .relate = relateDropout,
      .lower = lowerDropout,
  });
}

}  // namespace baton::ops
