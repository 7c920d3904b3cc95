#include "core/ops/dialect_operators.h"
#include "core/ops/registry.h"
#include "formats/tvm/obstacles.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

constexpr const char* kAdvice = "`baton export --for tvm` writes other calls in its place";

/// The reader brings the forms of earlier releases up to date, so only the text still shows them.
bool isOlderForm(const LintContext& ctx, const Call& call) {
  const SyntaxNode syntax = ctx.editor.syntaxOf(call);
  if (!syntax.is(SyntaxKind::Call)) return false;
  size_t operands = 0;
  for (const SyntaxNode part : syntax) operands += !part.is(SyntaxKind::Attribute);
  // The first operand is the operator itself.
  return syntax.child(0).text() != call.op->name || operands <= call.args().size();
}

void check(LintContext& ctx) {
  for (const GraphIndex::CallsOf& entry : ctx.graph.byOperator()) {
    if (!isExpanded(*entry.op)) continue;
    for (const Call* call : entry.own)
      ctx.report(ctx.head(*call), "TVM has no operator `{}`", call->op->name).help(kAdvice);
  }
  // A declared operator is taken to be in the project's fork of TVM.
  const auto isBuiltIn = [](const OpDef& op) {
    return !isExpanded(op) && &op == OperatorSet::builtin().find(op.name);
  };
  for (const Call* call : ctx.callsWhere(isBuiltIn)) {
    if (const std::optional<tvm::Obstacle> obstacle = tvm::obstacleTo(*call)) {
      Finding finding = ctx.report(ctx.head(*call), "{}", obstacle->problem);
      if (obstacle->replace) finding.help(kAdvice);
    } else if (isOlderForm(ctx, *call)) {
      ctx.report(ctx.head(*call), "TVM 0.19 no longer reads this form of `{}`", call->op->name)
          .help("`baton export --for tvm` writes the current one");
    }
  }
}

}  // namespace

Rule tvm_operator_rule() {
  return {
      .name = "tvm-operator",
      .group = RuleGroup::Tvm,
      .summary = "TVM lacks an operator, or cannot build this call of it.",
      .why =
          "Baton has a few operators of its own, and takes some arguments that TVM does not, such as data of "
          "rank 3 in `nn.dense` and computed scales in `qnn.requantize`.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  hardswish(%x)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %x * clip(%x + 3f, a_min=0f, a_max=6f) / 6f
})",
      .check = check,
  };
}

}  // namespace baton::rules
