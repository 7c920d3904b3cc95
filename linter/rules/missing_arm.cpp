#include "core/types/match_coverage.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Match)) {
    if (node->as<Match>().complete) continue;
    const std::vector<std::string> cases = unmatchedCases(node->as<Match>(), ctx.program.module, 4);
    if (!cases.empty())
      ctx.report(ctx.head(*node), "no arm matches `{}`, so that fails at run time", join(cases, "`, `"));
  }
}

}  // namespace

Rule missing_arm_rule() {
  return {
      .name = "missing-arm",
      .group = RuleGroup::Bugs,
      .summary = "A `match?` has no arm for some values.",
      .why =
          "`match?` turns off the check that `match` makes, and such a value then stops the program at run "
          "time.",
      .bad = R"(def @main(%o: Option[int32]) {
  match? (%o) { Some(%n) => %n }
})",
      .good = R"(def @main(%o: Option[int32]) {
  match (%o) { Some(%n) => %n, None => 0 }
})",
      .check = check,
  };
}

}  // namespace baton::rules
