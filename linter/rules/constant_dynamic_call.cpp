#include "linter/context.h"

namespace baton::rules {
namespace {

/// The arguments that the static operator takes as attributes.
bool describesShape(std::string_view arg) {
  return isOneOf(arg, {"shape", "newshape", "output_shape", "size", "reps", "k", "depth", "axis", "axes",
                       "begin", "end", "strides", "pad_width"}) ||
         arg.starts_with("scale_");
}

bool isKnownBeforehand(const LintContext& ctx, const Expr& value) {
  const Call* shapeOf = ctx.producer(value, {"shape_of"});
  return ctx.graph.valueOf(*value).is<Constant>() || (shapeOf && isStaticTensor(shapeOf->arg(0)));
}

void check(LintContext& ctx) {
  const auto isDynamic = [](const OpDef& op) { return op.name.starts_with("dyn."); };
  for (const Call* call : ctx.callsWhere(isDynamic)) {
    std::vector<std::string_view> known;
    bool allKnown = true;
    for (size_t i = 0; i < call->args().size(); ++i) {
      if (!describesShape(call->op->args[i].name)) continue;
      known.push_back(call->op->args[i].name);
      allKnown &= isKnownBeforehand(ctx, call->arg(i));
    }
    if (!allKnown || known.empty()) continue;
    ctx.report(ctx.head(*call), "`{}` is given a constant `{}`", call->op->name, join(known, "`, `"))
        .help(strFormat("use `{}`, as the pass DynamicToStatic does", call->op->name.substr(4)));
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
