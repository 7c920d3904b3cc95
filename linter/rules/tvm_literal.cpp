#include <cmath>
#include <limits>

#include "core/ir/literals.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const SyntaxNode number : ctx.syntaxNodes(SyntaxKind::Number)) {
    const std::string_view text = number.text();
    const Literal literal = readLiteral(text, /*isValue=*/false);
    // The hexadecimal numbers of debug forms go with the forms themselves.
    if (literal.fault != Literal::Fault::None || text == "inff" || text == "-inff") continue;
    const bool needsSuffix = literal.isFloat && literal.dtype.isVoid();
    const bool needsWidth = literal.dtype == kFloat32 && std::isfinite(literal.real) &&
                            std::abs(literal.real) > std::numeric_limits<float>::max();
    const bool hasSuffix = literal.dtype.isVoid() || literal.dtype.code == DType::Float ||
                           (literal.dtype.isSigned() && literal.dtype.bits >= 16);
    const bool fits = literal.isFloat
                          ? std::isfinite(literal.real)
                          : !literal.exceedsInt64 && literal.integer != std::numeric_limits<int64_t>::min();
    if (fits && hasSuffix && !needsSuffix && !needsWidth) continue;
    Finding finding = ctx.report(number.range(), "TVM cannot read the number `{}`", text);
    if (!fits || !hasSuffix) continue;
    const std::string mended = std::string(text.substr(0, text.rfind('f'))) + "f64";
    finding.fix(strFormat("write `{}`", mended), {{number.range(), mended}}, Safety::Safe);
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
      .fix = "adds or widens the suffix (safe).",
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
