// A value that only some runs may ask for.
#include "core/ops/lowering.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

void relateGuard(OpContext& ctx) {
  ctx.expect(1, {{}, kBool});
  ctx.result(ctx.tensor(0));
}

void lowerGuard(Lowering& k) {
  k.evaluate(k.checked(k.value(1, 0), true, "{}", k.text("message")));
  k.define([&](const Index& at) { return k.arg(0).at(at); });
}

}  // namespace

void add_guard_ops(OperatorSet& operators) {
  operators.add({
      .name = "guard",
      .doc = "Gives `data`, and is an error at run time unless the condition holds. TVM lacks it.",
      .args = {{"data", "Any tensor."}, {"condition", "A bool scalar."}},
      .attrs = {{"message", AttrKind::String, kRequired, "What the error says."}},
      .relate = relateGuard,
      .lower = lowerGuard,
  });
}

}  // namespace baton::ops
