#include "core/text/printer.h"
#include "linter/tvm_calls.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const auto& [call, change] : tvmAttributeChanges(ctx)) {
    if (change.kind != tvm::AttributeChange::Kind::Add) continue;
    const std::string text = strFormat("{}={}", change.name, printAttrValue(change.value));
    ctx.report(ctx.head(*call), "{}", change.problem)
        .fix(strFormat("write `{}`", text), ctx.editor.addAttribute(*call, text), Safety::Safe);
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
          "they are `None`. It cannot build a resize without `roi`. For a few operators, such as `cumsum`, "
          "it must be told the class of the attributes by `attrs_type_key`.",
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
