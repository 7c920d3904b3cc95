#include <algorithm>
#include <functional>

#include "linter/context.h"
#include "project/explanations.h"

namespace baton::rules {
namespace {

bool hasRun(const LintContext& ctx, std::string_view selector) {
  const std::vector<SelectedRule>& ran = ctx.selection.rules;
  const auto isJudged = [&](const Rule& rule) {
    return !selects(selector, rule) || std::any_of(ran.begin(), ran.end(), [&](const SelectedRule& other) {
      return other.rule == &rule;
    });
  };
  return selector != ctx.rule().rule->name && !findExplanation(selector) &&
         std::all_of(allRules().begin(), allRules().end(), isJudged);
}

void check(LintContext& ctx) {
  // An error keeps rules from seeing the calls that it touches.
  if (hasErrors(ctx.program.diagnostics)) return;
  for (const auto& [directive, used] : ctx.suppressions.entries()) {
    if (directive.codes.empty() && !used.front() && hasRun(ctx, "default")) {
      ctx.report(directive.comment, "this comment suppresses nothing")
          .fix("remove the comment", {ctx.editor.erase(directive.comment)}, Safety::Safe);
    }
    for (size_t i = 0; i < directive.codes.size(); ++i) {
      const Setting& code = directive.codes[i];
      if (!isSelector(code.text)) {
        ctx.report(code.range, "there is no rule `{}`", code.text).help(adviceOnSelector(code.text));
      } else if (!used[i] && hasRun(ctx, code.text)) {
        const TextEdit edit =
            used.size() == 1 ? ctx.editor.erase(directive.comment) : ctx.editor.eraseItem(code.range);
        // Two rules that went in one round would leave empty brackets, which ignore everything.
        const bool goesFirst = std::all_of(used.begin(), used.begin() + i, std::identity());
        ctx.report(code.range, "`{}` finds nothing here to ignore", code.text)
            .fix("remove it", goesFirst ? TextEdits{edit} : TextEdits(), Safety::Safe);
      }
    }
  }
}

}  // namespace

Rule unused_ignore_rule() {
  return {
      .name = "unused-ignore",
      .group = RuleGroup::Bugs,
      .summary = "A `// baton: ignore` comment suppresses nothing.",
      .why =
          "It would hide a later finding that nobody has looked at. Rules that did not run are not judged.",
      .fix = "removes the comment, or the rule from its list (safe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.relu(%x) // baton: ignore[unused-let]
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  let %y = nn.relu(%x); // baton: ignore[unused-let]
  %x
})",
      .check = check,
  };
}

}  // namespace baton::rules
