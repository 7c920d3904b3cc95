#include "core/analysis/casts.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const Call* call : ctx.calls({"cast"})) {
    const DType dtype = call->type().dtype();
    const Call* first = call->type() == call->arg(0)->type() ? call : ctx.producer(call->arg(0), {"cast"});
    if (!first || first->arg(0)->type() != call->type() || !isLosslessCast(dtype, first->type().dtype()))
      continue;
    ctx.report(ctx.head(*call), "this cast {} the dtype {}", first == call ? "keeps" : "only restores", dtype)
        .fix("use the original value", ctx.editor.bypass(*call, *first), Safety::Unsafe);
  }
}

}  // namespace

Rule cancelling_casts_rule() {
  return {
      .name = "cancelling-casts",
      .group = RuleGroup::Waste,
      .summary = "A cast gives the dtype that its value had before, and loses nothing.",
      .why = "It changes nothing, alone or with the widening cast before it.",
      .fix = "uses the original value (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), int8]) {
  %0 = cast(%x, dtype="int32");
  %1 = cast(%0, dtype="int8");
  nn.relu(%1)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), int8]) {
  nn.relu(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
