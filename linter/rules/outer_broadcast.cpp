#include "linter/context.h"

namespace baton::rules {
namespace {

bool isColumnOf(const Expr& column, const Expr& row) {
  const Shape &a = column->type().shape(), &b = row->type().shape();
  return a.size() == 2 && b.size() == 1 && a[1] == 1 && a[0] == b[0] && b[0] != 0 && b[0] != 1 &&
         b[0] != kAnyDim;
}

void check(LintContext& ctx) {
  const auto broadcasts = [](const OpDef& op) {
    return op.fusion == Fusion::Broadcast && op.args.size() == 2 && op.attrs.empty() &&
           !op.name.ends_with("_like");
  };
  const auto makesSquare = [](const Call& call) {
    return isColumnOf(call.arg(0), call.arg(1)) || isColumnOf(call.arg(1), call.arg(0));
  };
  for (const Call* call : ctx.callsWhere(broadcasts, makesSquare)) {
    const size_t column = isColumnOf(call->arg(0), call->arg(1)) ? 0 : 1;
    const Call* raised = ctx.producer(call->arg(column), {"expand_dims", "reshape"});
    if (raised && raised->arg(0)->type().rank() == 1) continue;
    ctx.report(ctx.head(*call), "shapes {} and {} broadcast to {}", shapeText(call->arg(0)->type().shape()),
               shapeText(call->arg(1)->type().shape()), shapeText(call->type().shape()))
        .help(
            "to pair the elements up, squeeze the column; for every pair, make the other a row with "
            "`expand_dims`")
        .fix("squeeze the column",
             wrapping(ctx.editor.withAnnotation(ctx.argument(*call, column)), "squeeze(", ", axis=[-1])"),
             Safety::Unsafe);
  }
}

}  // namespace

Rule outer_broadcast_rule() {
  return {
      .name = "outer-broadcast",
      .group = RuleGroup::Bugs,
      .summary = "Shapes (n, 1) and (n) broadcast to (n, n).",
      .why =
          "Two vectors that were meant to pair up element by element give every pair instead, and a mean "
          "over the result hides it. A column that was made from a vector on purpose is taken as meant.",
      .fix = "squeezes the column (unsafe).",
      .bad = R"(def @main(%predicted: Tensor[(8, 1), float32], %target: Tensor[(8), float32]) {
  mean(subtract(%predicted, %target))
})",
      .good = R"(def @main(%predicted: Tensor[(8, 1), float32], %target: Tensor[(8), float32]) {
  mean(subtract(squeeze(%predicted, axis=[-1]), %target))
})",
      .check = check,
  };
}

}  // namespace baton::rules
