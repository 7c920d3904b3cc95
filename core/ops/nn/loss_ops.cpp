// Loss functions.
#include "core/ops/nn/indexing.h"

namespace baton::ops {
namespace {

void relateCrossEntropy(OpContext& ctx) {
  const TensorInfo predictions = ctx.tensorOfRank(0, 2);
  ctx.expect(1, {predictions.shape, ctx.tensor(1).dtype}, "that of `x`", 0);
  ctx.result({{}, predictions.dtype});
}

void lowerCrossEntropy(Lowering& k, bool takesLogarithm) {
  const DType real = workingFloat(k.output().dtype);
  k.define([&](const Index& /*at*/) {
    const Scalar total = sum(k.arg(0).shape(), [&](const Index& r) {
      const Scalar x = cast(real, k.arg(0).at(r));
      return (takesLogarithm ? log(x) : x) * cast(real, k.arg(1).at(r));
    });
    return -total / cast(real, k.arg(0).dim(0));
  });
}

OpDef crossEntropy(std::string_view name, std::string_view doc, bool takesLogarithm) {
  return {.name = name,
          .doc = doc,
          .args = {{"x", "Predictions, of shape (batch, classes)."}, {"y", "Targets, of the same shape."}},
          .fusion = Fusion::Reduction,
          .relate = relateCrossEntropy,
          .lower = [takesLogarithm](Lowering& k) { lowerCrossEntropy(k, takesLogarithm); }};
}

int classAxis(int rank) { return rank == 1 ? 0 : 1; }

void relateNllLoss(OpContext& ctx) {
  const TensorInfo predictions = ctx.tensorOfRankAtLeast(0, 1), targets = ctx.tensor(1);
  const int axis = classAxis(predictions.rank());
  ctx.requireFloat(0);
  ctx.requireInteger(1);
  ctx.expect(1, {withoutEntry(predictions.shape, axis), targets.dtype},
             "that of `predictions` without its classes", 0);
  ctx.expect(2, {{predictions.dim(axis)}, predictions.dtype}, "a weight for each class", 0);
  ctx.result({ctx.text("reduction") == "none" ? targets.shape : Index(), predictions.dtype});
}

void lowerNllLoss(Lowering& k) {
  const Buffer &predictions = k.arg(0), &targets = k.arg(1), &weights = k.arg(2);
  const DType real = workingFloat(predictions.dtype());
  const auto target = [&](const Index& at) { return cast(kInt64, targets.at(at)); };
  const auto ignored = [&](const Index& at) { return target(at) == k.integer("ignore_index"); };
  const auto weight = [&](const Index& at) {
    const Scalar valid = ignored(at) || inRange(target(at), weights.dim(0));
    const Scalar value = k.checked(valid, cast(real, weights.atOr({target(at)}, 0)),
                                   "target {} is not one of the {} classes", target(at), weights.dim(0));
    return select(ignored(at), 0.0, value);
  };
  const auto loss = [&](const Index& at) {
    const Scalar predicted = predictions.atOr(withInserted(at, classAxis(predictions.rank()), target(at)), 0);
    return select(ignored(at), 0.0, -cast(real, predicted) * weight(at));
  };
  k.define([&](const Index& at) {
    if (k.text("reduction") == "none") return loss(at);
    const Scalar total = sum(targets.shape(), loss);
    return k.text("reduction") == "sum" ? total : total / sum(targets.shape(), weight);
  });
}

}  // namespace

void add_loss_ops(OperatorSet& operators) {
  operators.add(crossEntropy("nn.cross_entropy", "Gives `-sum(log(x) * y)`, averaged over the batch.",
                             /*takesLogarithm=*/true));
  operators.add(
      crossEntropy("nn.cross_entropy_with_logits",
                   "Gives `-sum(x * y)`, averaged over the batch, where `x` holds log-probabilities.",
                   /*takesLogarithm=*/false));
  operators.add({
      .name = "nn.nll_loss",
      .doc = "Gives the weighted negative log-likelihood of the target classes.",
      .args = {{"predictions", "Log-probabilities, of shape (batch, classes, ...)."},
               {"targets", "Class numbers, of shape (batch, ...)."},
               {"weights", "A weight for each class."}},
      .attrsClass = "relay.attrs.NLLLossAttrs",
      .attrs = {{"reduction",
                 AttrKind::String,
                 "mean",
                 "Gives the weighted mean of the losses, their sum, or each of them.",
                 {"mean", "sum", "none"}},
                {"ignore_index", AttrKind::Int, -100, "A target that counts for nothing."}},
      .fusion = Fusion::Reduction,
      .relate = relateNllLoss,
      .lower = lowerNllLoss,
  });
}

}  // namespace baton::ops
