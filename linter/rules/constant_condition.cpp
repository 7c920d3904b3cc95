#include <algorithm>

#include "linter/context.h"

namespace baton::rules {
namespace {

bool isConstant(const LintContext& ctx, const Expr& expr, int depth) {
  constexpr int kMostDepth = 4;
  const ExprNode& value = ctx.graph.valueOf(*expr);
  if (value.is<Constant>()) return true;
  if (depth == kMostDepth || !value.is<Call>() || !isPureDataflow(value)) return false;
  return std::all_of(value.children().begin(), value.children().end(),
                     [&](const Expr& arg) { return isConstant(ctx, arg, depth + 1); });
}

/// Only for integers, since NaN does not equal itself.
bool comparesWithItself(const LintContext& ctx, const Expr& condition) {
  const Call* call =
      ctx.producer(condition, {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"});
  return call && call->arg(0) == call->arg(1) && !call->arg(0)->type().dtype().isFloat();
}

void check(LintContext& ctx) {
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::If)) {
    const Expr& condition = node->as<If>().condition();
    if (condition->type() != Type::scalar(kBool)) continue;
    if (const Tensor* value = ctx.constant(condition)) {
      ctx.report(ctx.argument(*node, 0), "this condition is always {}", value->integer(0) ? "true" : "false");
    } else if (isConstant(ctx, condition, 0) || comparesWithItself(ctx, condition)) {
      ctx.report(ctx.argument(*node, 0), "this condition depends on no input, so one branch never runs");
    }
  }
}

}  // namespace

Rule constant_condition_rule() {
  return {
      .name = "constant-condition",
      .group = RuleGroup::Bugs,
      .summary = "The condition of an `if` is the same in every run.",
      .why = "One branch is then dead. It is often left over from debugging.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  if (True) { nn.relu(%x) } else { %x }
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32], %activate: bool) {
  if (%activate) { nn.relu(%x) } else { %x }
})",
      .check = check,
  };
}

}  // namespace baton::rules
