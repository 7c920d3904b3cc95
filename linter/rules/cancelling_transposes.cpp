#include "core/analysis/transposes.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  const DFPattern first = pattern::isAnyOp({"transpose", "layout_transform"});
  for (const PatternMatch& match : ctx.matches(pattern::isAnyOp({"transpose", "layout_transform"})(first))) {
    const Call& second = match.root()->as<Call>();
    if (!undoesTranspose(second, match.call(first))) continue;
    ctx.report(ctx.head(second), "this `{}` undoes the one before it", second.op->name)
        .label(ctx.head(match.call(first)), "the first one")
        .fix("use the original value", ctx.editor.bypass(second, match.call(first)), Safety::Unsafe);
  }
}

}  // namespace

Rule cancelling_transposes_rule() {
  return {
      .name = "cancelling-transposes",
      .group = RuleGroup::Waste,
      .summary = "A transpose or change of layout undoes the one before it.",
      .why =
          "Together they copy the tensor twice for nothing. Converters between NHWC and NCHW leave such "
          "pairs.",
      .fix = "uses the original value (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32]) {
  %0 = transpose(%x, axes=[0, 2, 3, 1]);
  %1 = transpose(%0, axes=[0, 3, 1, 2]);
  nn.relu(%1)
})",
      .good = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32]) {
  nn.relu(%x)
})",
      .check = check,
      .alsoIn = RuleGroup::Bugs,
  };
}

}  // namespace baton::rules
