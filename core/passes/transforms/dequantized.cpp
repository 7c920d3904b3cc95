#include "core/passes/transforms/dequantized.h"

#include <algorithm>

#include "core/analysis/channels.h"
#include "core/analysis/transposes.h"
#include "core/loop/arithmetic.h"
#include "core/passes/transforms/rules.h"
#include "core/types/infer.h"

namespace baton::passes {
namespace {

/// How many transposes, reshapes, broadcasts and pads a product looks through to find its integers.
constexpr int kMaxRearrangements = 8;

/// A scale or a zero point as a scalar, if it holds one number however often.
Expr collapsed(const Expr& parameter) {
  if (parameter->type().rank() == 0) return parameter;
  if (const std::optional<double> value = uniformValue(parameter))
    return typed(makeScalar(parameter->type().dtype(), *value));
  return elementCount(parameter->type().shape()) == 1 ? typed(makeReshape(parameter, {})) : parameter;
}

struct Interval {
  double low;
  double high;
};

/// The least and greatest element of a constant, or else those of `dtype`.
Interval intervalOf(const Tensor* constant, DType dtype) {
  if (!constant || constant->size() == 0) return {loop::lowest(dtype).real(), loop::highest(dtype).real()};
  const std::vector<double> values = constant->reals();
  const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
  return {*least, *greatest};
}

double reachOf(const Expr& data, const Expr& zero) {
  // Weights are too many to read, and their type bounds them well enough. That of a bias does not.
  const DType dtype = data->type().dtype();
  const Interval values = intervalOf(dtype == kInt32 ? constantValue(data) : nullptr, dtype);
  const Interval zeros = intervalOf(constantValue(zero), dtype);
  return std::max(values.high - zeros.low, zeros.high - values.low);
}

bool pads(const OpDef& op) { return isOneOf(op.name, {"nn.pad", "dyn.nn.pad"}); }

std::optional<Dequantized> operandOf(const Expr& value, int stepsLeft) {
  if (std::optional<Dequantized> direct = Dequantized::of(value)) return direct;
  const Call* call = asPlainCall(value);
  const bool rearranges =
      call && (call->op->view || pads(*call->op) ||
               isOneOf(call->op->name, {"transpose", "broadcast_to", "dyn.broadcast_to"}));
  if (!rearranges || stepsLeft == 0) return std::nullopt;
  const std::optional<Dequantized> inner = operandOf(call->arg(0), stepsLeft - 1);
  return inner ? inner->through(*call) : std::nullopt;
}

/// The most terms that one of the product's sums has, if that is fixed.
std::optional<int64_t> termCount(const Call& product, int64_t channelAxis) {
  Shape summed = product.arg(1)->type().shape();
  summed.at(channelAxis) = 1;
  if (product.op->name == "nn.batch_matmul") summed[0] = 1;
  return elementCount(summed);
}

}  // namespace

std::optional<Dequantized> Dequantized::of(const Expr& value) {
  const Call* call = asCallAmong(value, {"qnn.dequantize"});
  if (!call || call->type().dtype() != kFloat32) return std::nullopt;
  return Dequantized{.data = call->arg(0),
                     .scale = collapsed(call->arg(1)),
                     .zero = collapsed(call->arg(2)),
                     .axis = wrapAxis(call->read().integer("axis"), call->type().rank()),
                     .reach = reachOf(call->arg(0), call->arg(2))};
}

Dequantized Dequantized::holding(Expr other) const { return {std::move(other), scale, zero, axis, reach}; }

std::optional<Dequantized> Dequantized::through(const Call& call) const {
  Exprs args = argsOf(call);
  args[0] = data;
  if (pads(*call.op)) {
    if (uniformValue(args.back()) != 0) return std::nullopt;
    args.back() = zero;
  }
  if (!isPerTensor() && call.op->name != "transpose") return std::nullopt;
  Dequantized result = holding(typed(remake(call, std::move(args))));
  if (!isPerTensor()) result.axis = inversePermutation(transposeAxes(call)).at(axis);
  return result;
}

Expr Dequantized::asFloats() const {
  return makeCall("qnn.dequantize", {data, scale, zero}, isPerTensor() ? Attrs() : Attrs{{"axis", axis}});
}

bool onlyPicks(const OpDef& op) {
  return op.view || op.name.starts_with("nn.max_pool") ||
         isOneOf(op.name, {"transpose", "strided_slice", "dyn.strided_slice", "take", "tile", "repeat",
                           "reverse", "broadcast_to", "dyn.broadcast_to", "max", "min",
                           "nn.global_max_pool2d", "nn.depth_to_space", "nn.space_to_depth"});
}

bool hasIntegerProduct(const OpDef& op) {
  return isOneOf(op.name, {"nn.conv2d", "nn.conv2d_transpose", "nn.dense", "nn.batch_matmul"});
}

std::optional<Dequantized> integerProduct(const Call& call) {
  if (!hasIntegerProduct(*call.op) || call.type().dtype() != kFloat32) return std::nullopt;
  const std::optional<Dequantized> data = operandOf(call.arg(0), kMaxRearrangements);
  const std::optional<Dequantized> weight = data ? operandOf(call.arg(1), kMaxRearrangements) : std::nullopt;
  if (!weight || !data->isBytes() || !weight->isBytes() || !data->isPerTensor()) return std::nullopt;
  const std::optional<int> weightAxis = weightOutputAxis(call), resultAxis = resultChannelAxis(call);
  if (!weightAxis || !resultAxis || (!weight->isPerTensor() && weight->axis != *weightAxis))
    return std::nullopt;

  const std::optional<int64_t> terms = termCount(call, *weightAxis);
  const double reach = static_cast<double>(terms.value_or(0)) * data->reach * weight->reach;
  if (!terms || reach > INT32_MAX) return std::nullopt;

  Attrs attrs = call.attrs.with("out_dtype", kInt32);
  // TVM's `qnn.dense` cannot do without this attribute.
  if (const int64_t units = call.type().shape().back(); call.op->name == "nn.dense" && units >= 0)
    attrs = attrs.with("units", units);
  const Expr sums = makeCall(strFormat("q{}", call.op->name),
                             {data->data, weight->data, data->zero, weight->zero, data->scale, weight->scale},
                             attrs, call.range());
  try {
    const Dequantized result{.data = typed(sums),
                             .scale = typed(combine("multiply", data->scale, weight->scale)),
                             .zero = typed(makeScalar(kInt32, 0)),
                             .axis = *resultAxis,
                             .reach = reach};
    typed(result.asFloats());
    return result;
  } catch (const ProgramError&) {
    // Not every `qnn.` operator, nor every layout, takes a scale for each channel.
    return std::nullopt;
  }
}

}  // namespace baton::passes
