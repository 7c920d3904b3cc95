#include "core/analysis/casts.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  for (const QuantizedPort& port : ctx.quantizedPorts()) {
    const Tensor* zeroPoints = port.dtype.isInteger() ? ctx.constant(port.zeroPoint) : nullptr;
    const NumberRange range = rangeOf(port.dtype);
    for (int64_t i = 0; zeroPoints && i < zeroPoints->size(); ++i) {
      if (range.contains({zeroPoints->real(i), zeroPoints->real(i)})) continue;
      ctx.report(ctx.placeOf(port, port.zeroPoint),
                 "the zero point {} is outside {}, which runs from {:.0f} to {:.0f}", zeroPoints->integer(i),
                 port.dtype, range.low, range.high);
      break;
    }
  }
}

}  // namespace

Rule zero_point_out_of_range_rule() {
  return {
      .name = "zero-point-out-of-range",
      .group = RuleGroup::Numerics,
      .summary = "A zero point lies outside its tensor's dtype.",
      .why =
          "Zero then cannot be represented, so padding and ReLU go wrong. It usually means that a uint8 zero "
          "point is used with int8 data.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  qnn.quantize(%x, 0.5f, 128, out_dtype="int8")
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  qnn.quantize(%x, 0.5f, 128, out_dtype="uint8")
})",
      .check = check,
  };
}

}  // namespace baton::rules
