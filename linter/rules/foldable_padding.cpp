#include "core/analysis/padding.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const Call* layer : ctx.callsWhere(canAbsorbPadding)) {
    const Call* pad = ctx.producer(layer->arg(0), {"nn.pad"});
    if (!pad || !foldedPadding(*layer, *pad, &ctx.graph.valueOf(*pad->arg(1)))) continue;
    ctx.report(ctx.head(*pad), "this padding could be part of the `{}` that takes it", layer->op->name)
        .label(ctx.head(*layer), "add it to this call's `padding`")
        .help("the pass FoldExplicitPadding does so");
  }
}

}  // namespace

Rule foldable_padding_rule() {
  return {
      .name = "foldable-padding",
      .group = RuleGroup::Waste,
      .summary = "An `nn.pad` could be the `padding` of the convolution or pooling after it.",
      .why = "The separate operator copies the whole tensor.",
      .bad = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32]) {
  %0 = nn.pad(%x, 0f, pad_width=[[0, 0], [0, 0], [1, 1], [1, 1]]);
  nn.conv2d(%0, %w)
})",
      .good = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32]) {
  nn.conv2d(%x, %w, padding=[1, 1])
})",
      .check = check,
  };
}

}  // namespace baton::rules
