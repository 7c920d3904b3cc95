#include "core/analysis/transposes.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const Call* call : ctx.calls({"transpose", "layout_transform"}, movesNothing)) {
    ctx.report(ctx.head(*call), "this `{}` gives its argument unchanged", call->op->name)
        .fix("use the argument", ctx.editor.bypass(*call, *call), Safety::Unsafe);
  }
}

}  // namespace

Rule identity_transpose_rule() {
  return {
      .name = "identity-transpose",
      .group = RuleGroup::Waste,
      .summary = "A transpose or change of layout leaves every element where it was.",
      .why =
          "Its axes are in order, or it only exchanges axes of extent 1. It costs a copy, and it splits an "
          "accelerator's region in two if the accelerator has no transpose.",
      .fix = "uses the argument (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32]) {
  %0 = transpose(%x, axes=[0, 1, 2, 3]);
  nn.relu(%0)
})",
      .good = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32]) {
  nn.relu(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
