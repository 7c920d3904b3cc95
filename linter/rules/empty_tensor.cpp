#include <algorithm>

#include "core/ops/dialect_operators.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

bool isEmpty(Type type) {
  return std::find(type.shape().begin(), type.shape().end(), 0) != type.shape().end() ||
         std::any_of(type.parts().begin(), type.parts().end(), isEmpty);
}

bool becomesEmpty(const Call& call) {
  return isEmpty(call.type()) && std::none_of(call.args().begin(), call.args().end(),
                                              [](const Expr& arg) { return isEmpty(arg->type()); });
}

void check(LintContext& ctx) {
  // The shape of a scalar is an empty vector, and rightly so. So is a tensor whose shape is spelled out.
  const auto mayLoseElements = [](const OpDef& op) {
    return op.fusion != Fusion::Elementwise && op.fusion != Fusion::Broadcast &&
           !op.name.ends_with("shape_of") && !op.findAttr("shape") && !isExpanded(op);
  };
  for (const Call* call : ctx.callsWhere(mayLoseElements, becomesEmpty))
    ctx.report(ctx.head(*call), "`{}` gives `{}`, which has no elements", call->op->name, call->type());
}

}  // namespace

Rule empty_tensor_rule() {
  return {
      .name = "empty-tensor",
      .group = RuleGroup::Bugs,
      .summary = "A call turns tensors that have elements into one that has none.",
      .why =
          "Everything computed from it is empty or constant. The usual cause is a slice whose end is not "
          "after its beginning.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  strided_slice(%x, begin=[0, 4], end=[1, 4], strides=[1, 1])
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  strided_slice(%x, begin=[0, 4], end=[1, 8], strides=[1, 1])
})",
      .check = check,
  };
}

}  // namespace baton::rules
