#include "linter/context.h"

namespace baton::rules {
namespace {

bool holdsZero(const Tensor& value) {
  for (int64_t i = 0; i < value.size(); ++i) {
    if (value.real(i) == 0) return true;
  }
  return false;
}

void check(LintContext& ctx) {
  // Many calls may share one large constant.
  PointerMap<bool> verdicts;
  const auto isFaulty = [&](const Expr& divisor) {
    const Tensor* value = ctx.constant(divisor);
    if (!value) return uniformValue(&ctx.graph.valueOf(*divisor)) == 0.0;
    if (verdicts.insert(value)) verdicts[value] = holdsZero(*value);
    return verdicts.get(value);
  };
  for (const Call* call :
       ctx.calls({"divide", "floor_divide", "trunc_divide", "mod", "floor_mod", "trunc_mod"})) {
    if (!isFaulty(call->arg(1))) continue;
    const char* outcome = call->type().dtype().isFloat() ? "gives infinity or NaN" : "fails at run time";
    ctx.report(ctx.argument(*call, 1), "this divisor {} zero, so `{}` {}",
               call->arg(1)->type().rank() == 0 ? "is" : "holds a", call->op->name, outcome);
  }
}

}  // namespace

Rule division_by_zero_rule() {
  return {
      .name = "division-by-zero",
      .group = RuleGroup::Numerics,
      .summary = "A divisor is a constant that holds zero.",
      .why = "Floats give infinity or NaN, and integers stop the program.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %x / 0f
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %x / 255f
})",
      .check = check,
  };
}

}  // namespace baton::rules
