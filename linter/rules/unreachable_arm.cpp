#include "core/types/match_coverage.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Match)) {
    const Match& match = node->as<Match>();
    for (const size_t position : unreachableArms(match, ctx.program.module)) {
      const SourceRange pattern = match.arms[position].pattern.range;
      Finding finding =
          ctx.report(pattern, "this arm is never reached: those before it match all that it does");
      const SyntaxNode syntax = ctx.editor.syntaxOf(match);
      if (syntax.is(SyntaxKind::Match))
        finding.fix("remove the arm", {ctx.editor.eraseItem(syntax.child(1).child(position).range())},
                    Safety::Unsafe);
    }
  }
}

}  // namespace

Rule unreachable_arm_rule() {
  return {
      .name = "unreachable-arm",
      .group = RuleGroup::Bugs,
      .summary = "No value reaches an arm of a `match`.",
      .why = "Arms are tried in order, so one that follows a more general pattern never runs.",
      .fix = "removes the arm (unsafe).",
      .bad = R"(def @main(%o: Option[int32]) {
  match (%o) { _ => 0, Some(%n) => %n }
})",
      .good = R"(def @main(%o: Option[int32]) {
  match (%o) { Some(%n) => %n, _ => 0 }
})",
      .check = check,
  };
}

}  // namespace baton::rules
