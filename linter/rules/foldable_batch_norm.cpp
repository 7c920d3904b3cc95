#include "core/analysis/channels.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  using namespace pattern;
  const DFPattern layer = isAnyOp({"nn.conv1d", "nn.conv2d", "nn.conv3d", "nn.conv2d_transpose", "nn.dense"});
  const DFPattern biased = layer | isOp("nn.bias_add")(layer, wildcard());
  for (const PatternMatch& match :
       ctx.matches(isOp("nn.batch_norm")(biased, wildcard(), wildcard(), wildcard(), wildcard()))) {
    const Call &norm = match.root()->as<Call>(), &before = match.call(layer);
    if (wrapAxis(norm.read().integer("axis"), before.type().rank()) != resultChannelAxis(before)) continue;
    ctx.report(ctx.head(norm), "this normalisation could be folded into the weights of `{}`", before.op->name)
        .label(ctx.head(before), "the layer before it")
        .help(
            "the passes SimplifyInference, FoldConstant and FoldScaleAxis do so once the weights are "
            "constants");
  }
}

}  // namespace

Rule foldable_batch_norm_rule() {
  return {
      .name = "foldable-batch-norm",
      .group = RuleGroup::Waste,
      .summary = "An `nn.batch_norm` follows a convolution or dense layer.",
      .why =
          "At inference it is a scale and a shift for each channel, which the layer's weights and bias can "
          "absorb.",
      .bad =
          R"(def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32], %p: Tensor[(4), float32]) {
  %0 = nn.conv2d(%x, %w);
  %1 = nn.batch_norm(%0, %p, %p, %p, %p);
  %1.0
})",
      .good =
          R"(def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32], %p: Tensor[(4), float32]) {
  %0 = nn.conv2d(%x, %w);
  nn.bias_add(%0, %p)
})",
      .check = check,
  };
}

}  // namespace baton::rules
