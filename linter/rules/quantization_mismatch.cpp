#include <algorithm>
#include <cmath>

#include "linter/context.h"
#include "linter/quantization.h"

namespace baton::rules {
namespace {

/// A number printed with six digits is off by up to 5e-6, and a product's scale is compared through three.
constexpr double kScaleTolerance = 2e-5;

bool differ(std::optional<double> made, std::optional<double> read, double tolerance) {
  return made && read && std::abs(*made - *read) > tolerance * std::max(std::abs(*made), std::abs(*read));
}

void check(LintContext& ctx) {
  const std::vector<QuantizedPort> ports = quantizedPorts(ctx);
  if (ports.empty()) return;
  EncodingTracer tracer(ctx);
  for (const QuantizedPort& port : ports) {
    if (!port.tensor) continue;
    const std::optional<double> scale = tracer.numberIn(port.scale),
                                zeroPoint = tracer.numberIn(port.zeroPoint);
    for (const Encoding& made : tracer.encodingsOf(port.tensor)) {
      const bool inScale = differ(made.scale, scale, kScaleTolerance);
      if (!inScale && !differ(made.zeroPoint, zeroPoint, 0)) continue;
      ctx.report(port.placeOf(inScale ? port.scale : port.zeroPoint, ctx),
                 "`{}` reads a value with {} {:.6g}, but it was made with {:.6g}", port.call->op->name,
                 inScale ? "scale" : "zero point", inScale ? *scale : *zeroPoint,
                 inScale ? *made.scale : *made.zeroPoint)
          .label(ctx.head(*made.source), "made here");
      break;
    }
  }
}

}  // namespace

Rule quantization_mismatch_rule() {
  return {
      .name = "quantization-mismatch",
      .group = RuleGroup::Numerics,
      .summary = "A value is read with another scale or zero point than it was made with.",
      .why =
          "The numbers are then off by a factor or an offset, with no error. Values are followed through "
          "ReLU, pooling, changes of layout, tuples and calls, with room for the six digits that TVM prints.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = qnn.quantize(%x, 0.5f, 0, out_dtype="int8");
  %1 = nn.relu(%0);
  qnn.dequantize(%1, 0.25f, 0)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = qnn.quantize(%x, 0.5f, 0, out_dtype="int8");
  %1 = nn.relu(%0);
  qnn.dequantize(%1, 0.5f, 0)
})",
      .check = check,
  };
}

}  // namespace baton::rules
