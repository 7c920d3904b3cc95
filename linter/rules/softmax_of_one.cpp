#include <algorithm>

#include "linter/context.h"

namespace baton::rules {
namespace {

bool runsOverOne(const Call& call) {
  const Type type = call.arg(0)->type();
  return type.rank() > 0 && type.shape()[wrapAxis(call.read().integer("axis"), type.rank())] == 1;
}

TextEdits namingLongerAxis(const LintContext& ctx, const Call& call) {
  const Shape& shape = call.arg(0)->type().shape();
  const auto isLonger = [](int64_t extent) { return extent != 1; };
  if (std::count_if(shape.begin(), shape.end(), isLonger) != 1) return {};
  const std::string axis = std::to_string(std::find_if(shape.begin(), shape.end(), isLonger) - shape.begin());
  if (call.attrs.empty()) return ctx.editor.addAttribute(call, "axis=" + axis);
  return {{ctx.program.module.source->attrValueRange(call, "axis"), axis}};
}

void check(LintContext& ctx) {
  for (const Call* call :
       ctx.calls({"nn.softmax", "nn.log_softmax", "nn.fast_softmax", "qnn.softmax"}, runsOverOne)) {
    ctx.report(ctx.head(*call), "axis {} of {} has extent 1, so the result does not depend on the input",
               call->read().integer("axis"), shapeText(call->arg(0)->type().shape()))
        .fix("use the longer axis", namingLongerAxis(ctx, *call), Safety::Unsafe);
  }
}

}  // namespace

Rule softmax_of_one_rule() {
  return {
      .name = "softmax-of-one",
      .group = RuleGroup::Bugs,
      .summary = "A softmax runs over an axis of extent 1.",
      .why =
          "Its result is the same whatever the input. The default axis is the last one, which is the wrong "
          "one for (N, C, 1, 1).",
      .fix = "names the only longer axis, where there is one (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 10, 1, 1), float32]) {
  nn.softmax(%x, axis=3)
})",
      .good = R"(def @main(%x: Tensor[(1, 10, 1, 1), float32]) {
  nn.softmax(%x, axis=1)
})",
      .check = check,
  };
}

}  // namespace baton::rules
