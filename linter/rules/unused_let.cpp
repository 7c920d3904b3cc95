#include "core/ops/dialect_operators.h"
#include "linter/context.h"
#include "linter/dead_code.h"

namespace baton::rules {
namespace {

/// An ONNX node may have to name outputs that nothing reads.
bool isOutputOfNode(const ExprNode& value) {
  return value.is<Projection>() && isDialectCall(*value.as<Projection>().tuple());
}

void check(LintContext& ctx) {
  std::vector<uint32_t> unused;
  for (const uint32_t position : ctx.definitions(NameKind::Let)) {
    const NameIndex::Definition& binding = ctx.definition(position);
    if (binding.useCount > 0 || isMarkedUnused(ctx.text(binding.range))) continue;
    if (!isOutputOfNode(ctx.graph.valueOf(*binding.node)) && canDrop(ctx, binding))
      unused.push_back(position);
  }
  reportUnusedBindings(ctx, unused);
}

}  // namespace

Rule unused_let_rule() {
  return {
      .name = "unused-let",
      .group = RuleGroup::Bugs,
      .summary = "A `let` variable is never used.",
      .why =
          "A value that nothing reads often means that a later line uses the wrong variable. A name that "
          "starts with `_`, and a value that is there for its effect, are left alone.",
      .fix = "removes the binding, and those that only it used (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  let %y = nn.relu(%x);
  tanh(%x)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  let %y = nn.relu(%x);
  tanh(%y)
})",
      .check = check,
  };
}

}  // namespace baton::rules
