#include <unordered_map>

#include "linter/context.h"

namespace baton::rules {
namespace {

/// For each global, how many of its mentions are not calls.
std::unordered_map<Symbol, int> usesAsValue(const GraphIndex& graph) {
  std::unordered_map<Symbol, int> counts;
  for (const ExprNode* node : graph.ofKind(ExprKind::Global)) ++counts[node->as<Global>().name];
  for (const ExprNode* node : graph.ofKind(ExprKind::Apply)) {
    if (const Global* callee = node->as<Apply>().callee()->tryAs<Global>()) --counts[callee->name];
  }
  return counts;
}

void check(LintContext& ctx) {
  PointerMap<const NameIndex::Definition*> unused;
  for (const NameIndex::Definition& parameter : ctx.program.names.definitions) {
    if (parameter.kind == NameKind::Parameter && parameter.useCount == 0 && parameter.node &&
        !isMarkedUnused(ctx.text(parameter.range)))
      unused[parameter.node.get()] = &parameter;
  }
  if (unused.size() == 0) return;
  const std::unordered_map<Symbol, int> asValue = usesAsValue(ctx.graph);
  for (const GlobalDef& global : ctx.program.module.globals()) {
    const auto mentions = asValue.find(global.name);
    if (!global.function->is<Function>() || (mentions != asValue.end() && mentions->second > 0)) continue;
    for (const Expr& var : global.function->as<Function>().params()) {
      const NameIndex::Definition* parameter = unused.get(var.get());
      if (!parameter) continue;
      Finding finding =
          ctx.report(parameter->range, "the parameter `{}` is never used", ctx.text(parameter->range));
      if (mentions == asValue.end())
        finding.fix("remove the parameter", {ctx.editor.eraseItem(parameter->declaration)}, Safety::Unsafe);
    }
  }
}

}  // namespace

Rule unused_parameter_rule() {
  return {
      .name = "unused-parameter",
      .group = RuleGroup::Bugs,
      .summary = "A global function never uses one of its parameters.",
      .why =
          "An input or weight that nothing reads means that a layer was lost or wired to the wrong name. A "
          "name that starts with `_` is left alone, and so are functions whose signature is set by being "
          "passed as a value.",
      .fix = "removes the parameter, if the file has no call of the function (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32], %bias: Tensor[(8), float32]) {
  nn.relu(%x)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32], %bias: Tensor[(8), float32]) {
  nn.relu(nn.bias_add(%x, %bias))
})",
      .check = check,
  };
}

}  // namespace baton::rules
