#include "linter/context.h"

namespace baton::rules {
namespace {

constexpr std::string_view kHeader = "#[version = \"0.0.5\"]";

void check(LintContext& ctx) {
  const SyntaxNode first = ctx.program.syntax->root().child(0);
  const SourceRange firstLine = ctx.program.file->line(1);
  if (firstLine.begin > 0)
    ctx.report({0, firstLine.begin}, "TVM cannot read a byte order mark")
        .fix("remove it", {{{0, firstLine.begin}, ""}}, Safety::Safe);
  if (!first || (first.is(SyntaxKind::Header) && first.text().starts_with('#'))) return;
  if (first.is(SyntaxKind::Header)) {
    // Under the old header, `nn.batch_matmul` transposes its second operand without being told to.
    const bool changesMeaning = ctx.program.syntax->text().find("nn.batch_matmul") != std::string_view::npos;
    ctx.report(first.range(), "TVM 0.19 cannot read this header")
        .fix("write the current header", {{first.range(), std::string(kHeader)}},
             changesMeaning ? Safety::Unsafe : Safety::Safe);
    return;
  }
  ctx.report({first.range().begin, first.range().begin + 1}, "TVM needs the header `{}` before this", kHeader)
      .fix("add the header",
           {insertion(firstLine.begin, strFormat("{}{}", kHeader, ctx.editor.lineEnding()))}, Safety::Safe);
}

}  // namespace

Rule tvm_header_rule() {
  return {
      .name = "tvm-header",
      .group = RuleGroup::Tvm,
      .summary = "The file lacks the version header that TVM requires.",
      .why = "`print(mod)` leaves the header out, and releases before 0.7 wrote another one.",
      .fix =
          "writes the header (safe, unless the file is from 0.6 and has an `nn.batch_matmul`, which then "
          "needs `transpose_b=True`).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.relu(%x)
})",
      .good = R"(#[version = "0.0.5"]
def @main(%x: Tensor[(1, 8), float32]) {
  nn.relu(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
