#include "linter/context.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  const std::vector<QuantizedPort> ports = ctx.quantizedPorts();
  if (ports.empty()) return;
  EncodingTracer tracer = ctx.traceEncodings();
  for (const QuantizedPort& port : ports) {
    if (!port.tensor) continue;
    const Encoding read = tracer.encodingOf(port);
    for (const EncodingTracer::Origin& made : tracer.originsOf(*port.tensor)) {
      const std::optional<EncodingMismatch> mismatch =
          made.encoding ? findMismatch(*made.encoding, read) : std::nullopt;
      if (!mismatch) continue;
      ctx.report(ctx.placeOf(port, mismatch->inScale ? port.scale : port.zeroPoint),
                 "`{}` reads a value with {}, but it was made with {:.6g}", port.call->op->name,
                 mismatch->describe(mismatch->read), mismatch->made)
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
          "ReLU and other bounds, pooling, changes of layout, concatenations, tuples and calls, with room "
          "for the six digits that TVM prints.",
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
