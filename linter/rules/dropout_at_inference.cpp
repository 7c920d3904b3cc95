#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  const std::vector<const Call*> calls = ctx.calls({"nn.dropout"});
  if (calls.empty()) return;
  PointerMap<TextEdits> bypasses;
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Projection)) {
    const Call* dropout = node->as<Projection>().index == 0
                              ? ctx.producer(node->as<Projection>().tuple(), {"nn.dropout"})
                              : nullptr;
    if (!dropout) continue;
    for (TextEdit& edit : ctx.editor.bypass(*node, *dropout)) bypasses[dropout].push_back(std::move(edit));
  }
  for (const Call* call : calls)
    ctx.report(ctx.head(*call), "`nn.dropout` does nothing at inference")
        .fix("use the original value", bypasses.get(call), Safety::Unsafe);
}

}  // namespace

Rule dropout_at_inference_rule() {
  return {
      .name = "dropout-at-inference",
      .group = RuleGroup::Waste,
      .summary = "A model holds `nn.dropout`.",
      .why =
          "At inference it does nothing. Its presence suggests that the model was exported in training mode, "
          "in which batch normalisation differs too.",
      .fix = "uses the original value (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = nn.dropout(%x, rate=0.5f);
  %1 = %0.0;
  nn.relu(%1)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.relu(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
