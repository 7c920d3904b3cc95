#include "core/analysis/static_forms.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

bool isKnownBeforehand(const LintContext& ctx, const Expr& value) {
  const Call* shapeOf = ctx.producer(value, {"shape_of"});
  return ctx.graph.valueOf(*value).is<Constant>() || (shapeOf && isStaticTensor(shapeOf->arg(0)));
}

void check(LintContext& ctx) {
  for (const Call* call : ctx.callsWhere(isDynamicOperator)) {
    const std::optional<StaticForm> form = staticFormOf(*call);
    if (!form) continue;
    std::vector<std::string_view> known;
    for (const StaticForm::Attribute& moved : form->attributes) {
      if (isKnownBeforehand(ctx, call->arg(moved.arg))) known.push_back(call->op->args[moved.arg].name);
    }
    if (known.size() < form->attributes.size()) continue;
    ctx.report(ctx.head(*call), "`{}` is given a constant `{}`", call->op->name, join(known, "`, `"))
        .help(strFormat("use `{}`, as the pass DynamicToStatic does", form->op->name));
  }
}

}  // namespace

Rule constant_dynamic_call_rule() {
  return {
      .name = "constant-dynamic-call",
      .group = RuleGroup::Waste,
      .summary = "A `dyn.` operator is given a shape that is known beforehand.",
      .why =
          "Its result has `?` extents all the same, so shapes downstream go unchecked and memory cannot be "
          "planned.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32], %like: Tensor[(2, 4), float32]) {
  dyn.reshape(%x, shape_of(%like))
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  reshape(%x, newshape=[2, 4])
})",
      .check = check,
  };
}

}  // namespace baton::rules
