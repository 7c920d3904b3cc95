#include "core/syntax/lexical.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  const std::string_view text = ctx.program.file->text();
  if (findMetadata(text) < text.size()) return;
  for (const SyntaxNode reference : ctx.syntaxNodes(SyntaxKind::Meta))
    ctx.report(reference.range(), "TVM cannot read `{}` without the metadata", reference.text());
}

}  // namespace

Rule tvm_metadata_rule() {
  return {
      .name = "tvm-metadata",
      .group = RuleGroup::Tvm,
      .summary = "The file refers to metadata that it lacks.",
      .why =
          "Baton takes such a constant's type from its comment, and its value from a weights file. TVM "
          "refuses the file. Print it with `astext(show_meta_data=True)`.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %x + meta[relay.Constant][0] /* ty=Tensor[(8), float32] */
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32], %bias: Tensor[(8), float32]) {
  %x + %bias
})",
      .check = check,
  };
}

}  // namespace baton::rules
