#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  using namespace pattern;
  const DFPattern first = isAnyOp({"nn.softmax", "nn.fast_softmax"});
  const DFPattern reshaped = isAnyOp({"reshape", "squeeze", "nn.batch_flatten"})(first);
  const DFPattern second = isAnyOp({"nn.softmax", "nn.fast_softmax", "nn.log_softmax"})(first | reshaped);
  for (const PatternMatch& match : ctx.matches(second)) {
    const Call& call = match.root()->as<Call>();
    Finding finding =
        ctx.report(ctx.head(call), "`{}` is applied to values that are already probabilities", call.op->name);
    finding.label(ctx.head(match.call(first)), "they come from this softmax");
    if (call.op->name != "nn.log_softmax")
      finding.fix("remove the second softmax", ctx.editor.bypass(call, call), Safety::Unsafe);
  }
}

}  // namespace

Rule double_softmax_rule() {
  return {
      .name = "double-softmax",
      .group = RuleGroup::Bugs,
      .summary = "A softmax is applied to the result of another.",
      .why =
          "The second one flattens the probabilities. It happens when an exporter adds a softmax to a model "
          "that already ends in one.",
      .fix = "removes the second `nn.softmax` (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = nn.softmax(%x);
  nn.softmax(%0)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.softmax(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
