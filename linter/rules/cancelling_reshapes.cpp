#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  const LintContext::OperatorNames reshapes = {"reshape", "squeeze", "expand_dims", "nn.batch_flatten"};
  for (const Call* call :
       ctx.calls(reshapes, [](const Call& candidate) { return isStaticTensor(&candidate); })) {
    const Call* first = call->type() == call->arg(0)->type() ? call : ctx.producer(call->arg(0), reshapes);
    if (!first || first->arg(0)->type() != call->type()) continue;
    ctx.report(ctx.head(*call), "this `{}` {} the shape {}", call->op->name,
               first == call ? "keeps" : "only restores", shapeText(call->type().shape()))
        .fix("use the original value", ctx.editor.bypass(*call, *first), Safety::Unsafe);
  }
}

}  // namespace

Rule cancelling_reshapes_rule() {
  return {
      .name = "cancelling-reshapes",
      .group = RuleGroup::Waste,
      .summary = "A reshape gives the shape that its value had before.",
      .why = "It changes nothing, alone or with the reshape before it, and can keep operators from fusing.",
      .fix = "uses the original value (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = reshape(%x, newshape=[2, 4]);
  %1 = reshape(%0, newshape=[1, 8]);
  nn.relu(%1)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.relu(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
