#include "linter/context.h"
#include "linter/dead_code.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  std::vector<uint32_t> unused;
  for (const uint32_t position : ctx.definitions(NameKind::Graph)) {
    const NameIndex::Definition& binding = ctx.definition(position);
    const bool isRepeat = binding.previous != NameIndex::kNoDefinition;
    if (binding.useCount == 0 && !isRepeat && !hasOwnEffect(ctx, binding.node)) unused.push_back(position);
  }
  reportUnusedBindings(ctx, unused);
}

}  // namespace

Rule unused_binding_rule() {
  return {
      .name = "unused-binding",
      .group = RuleGroup::Bugs,
      .summary = "A `%N` binding is never used.",
      .why =
          "Such a line is no part of the program. After an edit by hand, it usually means that the next line "
          "still names the older number, so a layer is skipped.",
      .fix = "removes the binding, and those that only it used (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = exp(%x);
  %1 = nn.relu(%0);
  tanh(%0)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = exp(%x);
  %1 = nn.relu(%0);
  tanh(%1)
})",
      .check = check,
  };
}

}  // namespace baton::rules
