#include <cmath>

#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const QuantizedPort& port : ctx.quantizedPorts()) {
    const Tensor* scales = ctx.constant(port.scale);
    for (int64_t i = 0; scales && i < scales->size(); ++i) {
      const double scale = scales->real(i);
      if (scale > 0 && std::isfinite(scale)) continue;
      ctx.report(ctx.placeOf(port, port.scale),
                 "`{}` is given the scale {:.6g}, but a scale must be positive and finite",
                 port.call->op->name, scale);
      break;
    }
  }
}

}  // namespace

Rule scale_out_of_range_rule() {
  return {
      .name = "scale-out-of-range",
      .group = RuleGroup::Numerics,
      .summary = "A quantisation scale is zero, negative or not finite.",
      .why =
          "Quantising divides by the scale. A zero usually comes from calibrating on a channel that never "
          "varied.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  qnn.quantize(%x, 0f, 0, out_dtype="int8")
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  qnn.quantize(%x, 0.5f, 0, out_dtype="int8")
})",
      .check = check,
  };
}

}  // namespace baton::rules
