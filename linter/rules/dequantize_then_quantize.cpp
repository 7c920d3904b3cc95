#include "core/ir/literals.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void addFix(LintContext& ctx, Finding& finding, const Call& quantize, const Call& dequantize) {
  std::vector<std::string> literals;
  for (const Expr& arg : {dequantize.arg(1), dequantize.arg(2), quantize.arg(1), quantize.arg(2)}) {
    const Tensor* value = ctx.constant(arg);
    const std::optional<std::string> literal =
        value && value->rank() == 0 ? spellScalar(*value) : std::nullopt;
    if (!literal) return;
    literals.push_back(*literal);
  }
  const DType dtype = quantize.type().dtype();
  if (literals[0] == literals[2] && literals[1] == literals[3] &&
      dtype == dequantize.arg(0)->type().dtype()) {
    finding.fix("use the original value", ctx.editor.bypass(quantize, dequantize), Safety::Unsafe);
  } else {
    const std::string ending = strFormat(", {}, out_dtype=\"{}\")", join(literals), dtype);
    finding.fix("use `qnn.requantize`", ctx.editor.bypass(quantize, dequantize, "qnn.requantize(", ending),
                Safety::Unsafe);
  }
}

void check(LintContext& ctx) {
  using namespace pattern;
  const DFPattern dequantize = isOp("qnn.dequantize");
  for (const PatternMatch& match : ctx.matches(isOp("qnn.quantize")(dequantize, wildcard(), wildcard()))) {
    Finding finding =
        ctx.report(ctx.head(*match.root()), "this quantises a value that has just been dequantised");
    finding.label(ctx.head(match.call(dequantize)), "dequantised here");
    addFix(ctx, finding, match.root()->as<Call>(), match.call(dequantize));
  }
}

}  // namespace

Rule dequantize_then_quantize_rule() {
  return {
      .name = "dequantize-then-quantize",
      .group = RuleGroup::Waste,
      .summary = "A value is dequantised only to be quantised again.",
      .why =
          "The detour through floats costs two passes over the tensor, and needs a floating-point unit. "
          "`qnn.requantize` does it in integers.",
      .fix =
          "uses the original value where scale, zero point and dtype are the same, and else writes "
          "`qnn.requantize`, which rounds ties differently (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), int8]) {
  %0 = qnn.dequantize(%x, 0.5f, 0);
  qnn.quantize(%0, 0.25f, 0, out_dtype="int8")
})",
      .good = R"(def @main(%x: Tensor[(1, 8), int8]) {
  qnn.requantize(%x, 0.5f, 0, 0.25f, 0, out_dtype="int8")
})",
      .check = check,
  };
}

}  // namespace baton::rules
