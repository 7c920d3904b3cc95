#include "core/text/printer.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

constexpr std::pair<std::string_view, std::string_view> kRequiredByTvm[] = {
    {"nn.dense", "units"},
    {"nn.matmul", "units"},
    {"qnn.dense", "units"},
    {"nn.contrib_dense_pack", "units"},
    {"transpose", "axes"},
    {"slice_like", "axes"},
    {"strided_slice", "axes"},
    {"strided_slice", "strides"},
    {"qnn.quantize", "out_dtype"},
    {"qnn.dequantize", "out_dtype"},
    {"topk", "k"},
    {"expand_dims", "axis"},
    {"nn.upsampling", "scale_h"},
    {"nn.upsampling", "scale_w"},
    {"nn.nll_loss", "ignore_index"}};

void check(LintContext& ctx) {
  for (const auto& [op, name] : kRequiredByTvm) {
    for (const Call* call : ctx.calls({op})) {
      if (call->attrs.find(name)) continue;
      const std::string text = strFormat("{}={}", name, printAttrValue(call->read().attr(name)));
      ctx.report(ctx.head(*call), "TVM needs the attribute `{}` of `{}`", name, op)
          .fix(strFormat("write `{}`", text), ctx.editor.addAttribute(*call, text), Safety::Safe);
    }
  }
}

}  // namespace

Rule tvm_missing_attribute_rule() {
  return {
      .name = "tvm-missing-attribute",
      .group = RuleGroup::Tvm,
      .summary = "A call leaves out an attribute that only Baton has a default for.",
      .why =
          "TVM's parser requires `units` of `nn.dense`, `axes` of `transpose` and a few more, even where "
          "they are `None`.",
      .fix = "writes Baton's default (safe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32], %w: Tensor[(4, 8), float32]) {
  nn.dense(%x, %w)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32], %w: Tensor[(4, 8), float32]) {
  nn.dense(%x, %w, units=None)
})",
      .check = check,
  };
}

}  // namespace baton::rules
