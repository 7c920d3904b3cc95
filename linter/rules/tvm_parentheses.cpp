#include "linter/context.h"

namespace baton::rules {
namespace {

void parenthesize(LintContext& ctx, SourceRange range, std::string_view what) {
  ctx.report({range.begin, range.begin + 1}, "TVM needs parentheses around {}", what)
      .fix("add them", wrapping(ctx.editor.withAnnotation(range), "(", ")"), Safety::Safe);
}

void checkBoundValues(LintContext& ctx, SyntaxKind statements) {
  for (const SyntaxNode statement : ctx.syntaxNodes(statements)) {
    const SyntaxNode value = statement.lastChild();
    if (value.is(SyntaxKind::Match) || value.is(SyntaxKind::Chain) || value.is(SyntaxKind::Block))
      parenthesize(ctx, value.range(),
                   value.is(SyntaxKind::Match) ? "a `match` that is bound" : "bindings within a binding");
  }
}

void check(LintContext& ctx) {
  checkBoundValues(ctx, SyntaxKind::LetBinding);
  checkBoundValues(ctx, SyntaxKind::GraphBinding);
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Projection)) {
    const ExprNode& tuple = *node->as<Projection>().tuple();
    const bool isWrittenHere = tuple.range().begin == node->range().begin;
    if (isWrittenHere && (tuple.is<Projection>() || ctx.editor.syntaxOf(tuple).is(SyntaxKind::Call)))
      parenthesize(ctx, tuple.range(), "this before a projection");
  }
  for (const SyntaxNode branch : ctx.syntaxNodes(SyntaxKind::If)) {
    const SourceRange last = branch.lastChild().range();
    if (!branch.lastChild().is(SyntaxKind::If)) continue;
    ctx.report({last.begin, last.begin + 2}, "TVM has no `else if`")
        .fix("add braces", wrapping(last, "{ ", " }"), Safety::Safe);
  }
}

}  // namespace

Rule tvm_parentheses_rule() {
  return {
      .name = "tvm-parentheses",
      .group = RuleGroup::Tvm,
      .summary = "An expression needs brackets for TVM's parser.",
      .why =
          "TVM prints a `match` or a chain of `let`s as a binding's value without parentheses, and cannot "
          "read that. Nor can it read `f(%x).0`, `%t.0.1` or `else if`.",
      .fix = "adds the brackets (safe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  split(%x, indices_or_sections=2, axis=1).0
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  (split(%x, indices_or_sections=2, axis=1)).0
})",
      .check = check,
  };
}

}  // namespace baton::rules
