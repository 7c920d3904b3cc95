#include "linter/context.h"
#include "linter/dead_code.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const uint32_t position : ctx.definitions(NameKind::Graph)) {
    const NameIndex::Definition& binding = ctx.definition(position);
    if (binding.useCount > 0 || !hasOwnEffect(ctx, binding.node)) continue;
    const SyntaxNode statement = ctx.program.syntax->nodeWithRange(binding.declaration);
    Finding finding = ctx.report(binding.range, "`{}` is never used, so its side effect never happens",
                                 ctx.text(binding.range));
    finding.help("write it as a statement, or bind it with `let`");
    if (!statement.is(SyntaxKind::GraphBinding)) continue;
    finding.fix("make it a statement", {{{binding.range.begin, statement.lastChild().range().begin}, ""}},
                Safety::Unsafe);
  }
}

}  // namespace

Rule dropped_effect_rule() {
  return {
      .name = "dropped-effect",
      .group = RuleGroup::Bugs,
      .summary = "A side effect never happens, because its `%N` is unused.",
      .why =
          "`%N = e;` only names an expression; it does not run it. A `ref_write` that is bound so, and never "
          "used, vanishes from the program.",
      .fix = "makes it a statement, which does run (unsafe).",
      .bad = R"(def @main(%x: int32) {
  let %r = ref(0);
  %0 = ref_write(%r, %x);
  ref_read(%r)
})",
      .good = R"(def @main(%x: int32) {
  let %r = ref(0);
  ref_write(%r, %x);
  ref_read(%r)
})",
      .check = check,
  };
}

}  // namespace baton::rules
