#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  const DFPattern softmax = pattern::isAnyOp({"nn.softmax", "nn.fast_softmax"});
  for (const PatternMatch& match : ctx.matches(pattern::isOp("log")(softmax))) {
    const Call& inner = match.call(softmax);
    const std::string ending =
        inner.attrs.empty() ? ")" : strFormat(", axis={})", inner.read().integer("axis"));
    ctx.report(ctx.head(*match.root()), "`log` of a softmax is infinite where a probability rounds to zero")
        .help("use `nn.log_softmax`")
        .fix("use `nn.log_softmax`", ctx.editor.bypass(*match.root(), inner, "nn.log_softmax(", ending),
             Safety::Unsafe);
  }
}

}  // namespace

Rule log_of_softmax_rule() {
  return {
      .name = "log-of-softmax",
      .group = RuleGroup::Numerics,
      .summary = "The logarithm of a softmax is taken in two steps.",
      .why =
          "A small probability rounds to zero, and its logarithm is then infinite. `nn.log_softmax` stays "
          "finite.",
      .fix = "writes `nn.log_softmax` (unsafe, since the results change where they were infinite).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  log(nn.softmax(%x))
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.log_softmax(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
