#include <algorithm>

#include "linter/context.h"

namespace baton::rules {
namespace {

/// The nodes whose values some `qnn` call takes as quantised.
PointerSet readAsQuantized(const LintContext& ctx, EncodingTracer& tracer) {
  PointerSet sources;
  for (const QuantizedPort& port : ctx.quantizedPorts()) {
    if (!port.tensor) continue;
    for (const EncodingTracer::Origin& origin : tracer.originsOf(*port.tensor)) sources.insert(origin.source);
  }
  return sources;
}

void check(LintContext& ctx) {
  const auto isNarrow = [](const Call& call) {
    return call.type().dtype() == kInt8 || call.type().dtype() == kUInt8;
  };
  const std::vector<const Call*> calls = ctx.calls({"add", "subtract", "multiply"}, isNarrow);
  if (calls.empty()) return;
  EncodingTracer tracer = ctx.traceEncodings();
  const PointerSet read = readAsQuantized(ctx, tracer);
  const auto isQuantized = [&](const Expr& operand) {
    return std::ranges::any_of(tracer.originsOf(*operand), [](const EncodingTracer::Origin& origin) {
      return origin.encoding.has_value();
    });
  };
  for (const Call* call : calls) {
    if (!read.contains(call) && !isQuantized(call->arg(0)) && !isQuantized(call->arg(1))) continue;
    ctx.report(ctx.head(*call), "`{}` of quantised {} values wraps, and ignores their scales", call->op->name,
               call->type().dtype())
        .help(strFormat("use `qnn.{}`, or cast to int32 first",
                        call->op->name == "multiply" ? "mul" : call->op->name));
  }
}

}  // namespace

Rule wrapping_quantized_arithmetic_rule() {
  return {
      .name = "wrapping-quantized-arithmetic",
      .group = RuleGroup::Numerics,
      .summary = "A plain `add`, `subtract` or `multiply` works on quantised 8-bit values.",
      .why = "It wraps where the `qnn` operator saturates, and knows nothing of scales and zero points.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = qnn.quantize(%x, 0.5f, 0, out_dtype="int8");
  add(%0, %0)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = qnn.quantize(%x, 0.5f, 0, out_dtype="int8");
  qnn.add(%0, %0, 0.5f, 0, 0.5f, 0, 1f, 0)
})",
      .check = check,
  };
}

}  // namespace baton::rules
