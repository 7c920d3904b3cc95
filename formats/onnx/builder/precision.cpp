// The types that calculations run in, where those differ from the types of their operands.
#include <algorithm>

#include "core/passes/rewrite/calls.h"
#include "core/passes/transforms/dequantized.h"
#include "core/types/infer.h"
#include "formats/onnx/builder/program_builder.h"

namespace baton::onnx {
namespace {

/// Whether the operator, given 16-bit floats, works in float32 and rounds only its result.
bool roundsOnce(const OpDef& op) {
  return op.name.starts_with("nn.avg_pool") || op.name.starts_with("image.resize") ||
         isOneOf(op.name, {"add", "multiply", "power", "sigmoid", "tanh", "hardswish", "nn.relu", "sum",
                           "mean", "cumsum", "cumprod", "nn.global_avg_pool2d", "nn.softmax",
                           "nn.log_softmax", "nn.layer_norm", "nn.instance_norm", "nn.group_norm"});
}

bool isWidenedFrom(Value x, DType dtype) { return x.beforeWidening() && x.beforeWidening().dtype() == dtype; }

/// The call that made `x`, made on 16-bit floats; null if that would change its rounded result.
Value remadeNarrow(Value x, DType dtype) {
  if (isWidenedFrom(x, dtype)) return x.beforeWidening();
  const Value::Data& made = x.data();
  if (!made.op) return {};
  Values args = made.args;
  const bool isWideningProduct = made.attrs.find("out_dtype") && args[0].dtype() == dtype;
  if (made.op->view) {
    args[0] = remadeNarrow(args[0], dtype);
  } else if (roundsOnce(*made.op)) {
    for (Value& arg : args) arg = isWidenedFrom(arg, dtype) ? arg.beforeWidening() : Value();
  } else if (!isWideningProduct) {
    return {};
  }
  if (!std::all_of(args.begin(), args.end(), [](Value arg) { return static_cast<bool>(arg); })) return {};
  return x.builder().call(made.op->name, args, made.attrs.without("out_dtype"));
}

}  // namespace

Value widened(Value a) {
  if (!a.dtype().isFloat() || a.dtype().bits >= 32) return a;
  const Value wide = converted(a, kFloat32);
  wide.data().beforeWidening = a;
  return wide;
}

Value narrowed(Value a, DType dtype) {
  const Value direct = a.dtype() == dtype ? a : remadeNarrow(a, dtype);
  return direct ? direct : converted(a, dtype);
}

Value contraction(std::string_view name, Value data, Value weight, const Attrs& attrs) {
  if (data.beforeWidening() && isWidenedFrom(weight, data.beforeWidening().dtype()))
    return call(name, {data.beforeWidening(), weight.beforeWidening()}, attrs.with("out_dtype", kFloat32));
  const Value result = call(name, {data, weight}, attrs);
  const Call* product = result.data().expr ? asPlainCall(result.data().expr) : nullptr;
  const std::optional<passes::Dequantized> sums = product ? passes::integerProduct(*product) : std::nullopt;
  return sums ? data.builder().adopt(typed(sums->asFloats())) : result;
}

}  // namespace baton::onnx
