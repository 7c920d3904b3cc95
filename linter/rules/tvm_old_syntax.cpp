#include <algorithm>

#include "linter/context.h"

namespace baton::rules {
namespace {

/// Replaces what stands before, between and after the operands, so that fixes within them do not collide.
void rewriteAsCall(LintContext& ctx, SyntaxNode node, std::string_view callee) {
  TextEdits edits;
  uint32_t at = node.range().begin;
  for (const SyntaxNode operand : node) {
    edits.push_back({{at, operand.range().begin}, edits.empty() ? strFormat("{}(", callee) : ", "});
    at = std::min(ctx.editor.withAnnotation(operand.range()).end, node.range().end);
  }
  edits.push_back({{at, node.range().end}, ")"});
  ctx.report(node.range(), "TVM 0.19 writes this as `{}(...)`", callee)
      .fix(strFormat("write `{}`", callee), std::move(edits), Safety::Safe);
}

void check(LintContext& ctx) {
  for (const SyntaxNode node : ctx.syntaxNodes(SyntaxKind::Dereference)) rewriteAsCall(ctx, node, "ref_read");
  for (const SyntaxNode node : ctx.syntaxNodes(SyntaxKind::Unary)) rewriteAsCall(ctx, node, "negative");
  for (const SyntaxNode node : ctx.syntaxNodes(SyntaxKind::Binary)) {
    if (node.symbol() == ":=") rewriteAsCall(ctx, node, "ref_write");
  }
  for (const SyntaxNode statement : ctx.syntaxNodes(SyntaxKind::ExpressionStatement)) {
    const SourceRange last{statement.range().end - 1, statement.range().end};
    if (statement.text().ends_with(";;"))
      ctx.report(last, "TVM 0.19 takes one `;` here").fix("remove one", {{last, ""}}, Safety::Safe);
  }
  for (const SyntaxNode declaration : ctx.syntaxNodes(SyntaxKind::FreeVariable)) {
    if (declaration.text().ends_with(';')) continue;
    ctx.report(declaration.range(), "TVM 0.19 needs a `;` after `free_var`")
        .fix("add it", {insertion(ctx.editor.withAnnotation(declaration.range()).end, ";")}, Safety::Safe);
  }
  for (const ExprNode* constant : ctx.graph.ofKind(ExprKind::Constant)) {
    if (ctx.text(constant->range()).starts_with('['))
      ctx.report(constant->range(), "TVM 0.19 has no tensor literals");
  }
  const auto marker = static_cast<uint32_t>(ctx.program.syntax->text().size());
  if (ctx.program.file->text()
          .substr(std::min<size_t>(marker, ctx.program.file->text().size()))
          .starts_with("METADATA:"))
    ctx.report({marker, marker + 9}, "TVM 0.19 cannot load the metadata of 0.6")
        .help("`baton opt` writes it in the current form");
}

}  // namespace

Rule tvm_old_syntax_rule() {
  return {
      .name = "tvm-old-syntax",
      .group = RuleGroup::Tvm,
      .summary = "The text uses a form that TVM dropped after 0.7.",
      .why =
          "These are `;;`, `%r^`, `:=`, a minus before anything but a number, tensor literals and the marker "
          "`METADATA:`.",
      .fix = "writes the current form, where there is one (safe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  -%x
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  negative(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
