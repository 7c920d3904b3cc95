#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (uint32_t position = 0; position < ctx.program.names.definitions.size(); ++position) {
    const NameIndex::Definition& inner = ctx.definition(position);
    if (inner.previous == NameIndex::kNoDefinition || !inner.node || inner.kind == NameKind::Graph ||
        !inner.node->is<Var>())
      continue;
    const std::string_view token = ctx.text(inner.range);
    const SourceRange outer = ctx.definition(inner.previous).range;
    // Tokens differ where TVM has marked one variable as bound twice.
    if (isMarkedUnused(token) || token != ctx.text(outer)) continue;
    Finding finding = ctx.report(inner.range, "`{}` hides another variable of that name", token);
    finding.label(outer, "this one is hidden");
    if (token.ends_with('"')) continue;
    const std::string fresh = ctx.editor.freshToken(std::string(token));
    finding.fix(strFormat("call it `{}`", fresh), ctx.editor.rename(position, fresh), Safety::Safe);
  }
}

}  // namespace

Rule shadowed_variable_rule() {
  return {
      .name = "shadowed-variable",
      .group = RuleGroup::Bugs,
      .summary = "A variable has the name of another that is in scope.",
      .why =
          "A later use may mean the other one. TVM also reads such text differently: a `let` there sees "
          "itself in its own value, and the first `let` of a body fails to hide a parameter.",
      .fix = "renames the inner variable (safe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  let %x = nn.relu(%x);
  tanh(%x)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  let %y = nn.relu(%x);
  tanh(%y)
})",
      .check = check,
      .alsoIn = RuleGroup::Tvm,
  };
}

}  // namespace baton::rules
