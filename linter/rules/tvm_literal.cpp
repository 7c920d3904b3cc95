#include "formats/tvm/spelling.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

bool isInAttribute(SyntaxNode node) {
  while (node && !node.is(SyntaxKind::Attribute)) node = node.parent();
  return static_cast<bool>(node);
}

void check(LintContext& ctx) {
  for (const SyntaxNode number : ctx.syntaxNodes(SyntaxKind::Number)) {
    const std::string_view text = number.text();
    if (tvm::readableNumber(text, /*isValue=*/true) == text) continue;
    Finding finding = ctx.report(number.range(), "TVM cannot read the number `{}`", text);
    if (const std::optional<std::string> mended = tvm::readableNumber(text, !isInAttribute(number)))
      finding.fix(strFormat("write `{}`", *mended), {{number.range(), *mended}}, Safety::Safe);
  }
}

}  // namespace

Rule tvm_literal_rule() {
  return {
      .name = "tvm-literal",
      .group = RuleGroup::Tvm,
      .summary = "A number is written in a way that TVM's parser refuses.",
      .why =
          "It needs `f` after a float, checks an attribute that ends in `f` against the range of float32, "
          "and has no NaN, no infinity but `inff`, and no 8-bit or unsigned literals.",
      .fix = "spells the same number otherwise, where that can be done (safe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  clip(%x, a_min=0f, a_max=1.79769e+308f)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  clip(%x, a_min=0f, a_max=1.79769e+308f64)
})",
      .check = check,
  };
}

}  // namespace baton::rules
