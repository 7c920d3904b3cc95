#include <algorithm>

#include "linter/context.h"

namespace baton::rules {
namespace {

bool holdsFloat64(Type type) {
  return type.dtype() == kFloat64 || std::any_of(type.parts().begin(), type.parts().end(), holdsFloat64);
}

void check(LintContext& ctx) {
  if (ctx.program.config->target == "cpu" && !ctx.rule().named) return;
  for (const Call* call :
       ctx.callsWhere([](const OpDef&) { return true; },
                      [](const Call& candidate) { return holdsFloat64(candidate.type()); })) {
    // One finding for each place where float64 enters, not for all that follows from it.
    const auto isComputedWide = [&](const Expr& arg) {
      return holdsFloat64(arg->type()) && isDataflow(ctx.graph.valueOf(*arg));
    };
    if (std::none_of(call->args().begin(), call->args().end(), isComputedWide))
      ctx.report(ctx.head(*call), "`{}` computes in float64, which is slow on most GPUs", call->op->name);
  }
}

}  // namespace

Rule float64_on_gpu_rule() {
  return {
      .name = "float64-on-gpu",
      .group = RuleGroup::Waste,
      .summary = "A model for a GPU computes in float64.",
      .why =
          "Most GPUs run float64 at a small fraction of their float32 speed, and some lack it. The rule "
          "applies if `[run] target` in `baton.toml` is a GPU, or if it is selected by name.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float64]) {
  exp(%x)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  exp(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
