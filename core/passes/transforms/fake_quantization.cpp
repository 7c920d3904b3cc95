// Moves each `qnn.dequantize` down through the float operators after it, which become integer ones, until it
// meets the `qnn.quantize` that ends the region.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/ir/traverse.h"
#include "core/loop/arithmetic.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/dequantized.h"
#include "core/passes/transforms/rules.h"
#include "core/types/infer.h"

namespace baton::passes {
namespace {

/// Values of different scales meet in int32, on a grid that is this much finer than the region's result.
/// Values too large for the finest grid get a coarser one, and those too large for any stay floats.
constexpr double kFinestDivision = 256, kCoarsestDivision = 8;
/// The range of int32, less room for rounding and for a zero point.
constexpr double kMostSteps = 0x1.fp30;

using Converted = std::optional<Dequantized>;
/// `Dequantized::reach` for the values that the pass has made, which is less than their dtype would allow.
using Reaches = std::unordered_map<Expr, double>;

/// The greatest magnitude of an element, or infinity if one is NaN.
double peakOf(const Tensor& constant) {
  double peak = 0;
  for (const double value : constant.reals())
    peak = std::isnan(value) ? HUGE_VAL : std::max(peak, std::abs(value));
  return peak;
}

double peakOf(const Dequantized& value) { return value.reach * peakOf(*constantValue(value.scale)); }

Expr requantized(const Dequantized& value, const Expr& scale, const Expr& zero, DType dtype) {
  const Expr source = value.data->type().dtype() == kUInt16 ? makeCast(value.data, kInt32) : value.data;
  const int64_t axis = value.isPerTensor() ? -1 : value.axis;
  return makeCall("qnn.requantize", {source, value.scale, value.zero, scale, zero},
                  {{"axis", axis}, {"rounding", "TONEAREST"}, {"out_dtype", dtype}});
}

bool averages(const OpDef& op) {
  return isOneOf(op.name, {"nn.avg_pool2d", "nn.global_avg_pool2d", "nn.adaptive_avg_pool2d", "mean"});
}

bool hasTable(const OpDef& op) {
  return isOneOf(op.name, {"abs", "erf", "exp", "hardswish", "log", "rsqrt", "sigmoid", "sqrt", "tanh"});
}

bool passesThrough(const ExprNode& node) {
  if (!node.is<Call>()) return node.is<Tuple>();
  const OpDef& op = *node.as<Call>().op;
  return onlyPicks(op) || averages(op) || hasIntegerProduct(op) ||
         isOneOf(op.name,
                 {"add", "subtract", "multiply", "nn.bias_add", "nn.relu", "clip", "nn.pad", "concatenate"});
}

/// Converts the calls that lead to a `qnn.quantize` whose step is known.
class Converter {
 public:
  Converter(double outputStep, const Reaches& reaches) : outputStep_(outputStep), reaches_(reaches) {}

  /// A call for which `passesThrough` holds.
  Converted convert(const Call& call) const {
    const std::string_view name = call.op->name;
    if (hasIntegerProduct(*call.op)) return integerProduct(call);
    if (name == "concatenate") return concatenate(call);
    if (name == "multiply") return multiply(call);
    if (isOneOf(name, {"add", "subtract", "nn.bias_add"})) return add(call);
    const Converted input = integersBehind(call.arg(0));
    if (!input) return std::nullopt;
    if (name == "nn.relu") {
      const Expr zero = makeCast(input->zero, input->data->type().dtype());
      return input->holding(makeCall("maximum", {input->data, zero}));
    }
    if (name == "clip") return clip(call, *input);
    const Converted direct = averages(*call.op) ? std::nullopt : input->through(call);
    if (direct || name == "nn.pad") return direct;
    const Converted grid = gridFor(peakOf(*input));
    return grid ? Converted(grid->holding(withData(call, onGrid(call.arg(0), *grid)))) : std::nullopt;
  }

  /// The `qnn.quantize` that ends a region, or null.
  Expr finish(const Call& call) const {
    if (const Converted input = integersBehind(call.arg(0))) {
      const bool isSame = input->data->type() == call.type() && uniformValue(input->scale) == outputStep_ &&
                          uniformValue(input->zero) == uniformValue(call.arg(2));
      if (isSame) return input->data;
      // `qnn.requantize` wraps in int32 before it saturates.
      if (peakOf(*input) / outputStep_ > kMostSteps) return {};
      return requantized(*input, call.arg(1), call.arg(2), call.type().dtype());
    }
    const Call* function = asPlainCall(call.arg(0));
    const Converted input =
        function && hasTable(*function->op) ? integersBehind(function->arg(0)) : std::nullopt;
    if (!input || !input->isPerTensor() || input->data->type() != call.type()) return {};
    return makeCall(strFormat("qnn.{}", function->op->name),
                    {input->data, input->scale, input->zero, call.arg(1), call.arg(2)});
  }

 private:
  /// Only for constant scales above 0, and one constant zero point that the integers can hold.
  Converted integersBehind(const Expr& value) const {
    Converted found = Dequantized::of(value);
    if (!found || !constantValue(found->scale) || !uniformValue(found->zero)) return std::nullopt;
    const std::vector<double> scales = constantValue(found->scale)->reals();
    const DType dtype = found->data->type().dtype();
    const double zero = *uniformValue(found->zero);
    if (!std::all_of(scales.begin(), scales.end(), [](double scale) { return scale > 0; }) ||
        zero < loop::lowest(dtype).real() || zero > loop::highest(dtype).real())
      return std::nullopt;
    if (const auto known = reaches_.find(value); known != reaches_.end()) found->reach = known->second;
    return found;
  }

  /// The finest grid that holds values up to `peak`. It has no data yet.
  Converted gridFor(double peak) const {
    for (double division = kFinestDivision; division >= kCoarsestDivision; division /= 2) {
      const double step = outputStep_ / division;
      if (peak / step > kMostSteps) continue;
      return Dequantized{.scale = typed(makeScalar(kFloat32, step)),
                         .zero = typed(makeScalar(kInt32, 0)),
                         .reach = std::ceil(peak / step) + 1};
    }
    return std::nullopt;
  }

  /// The greatest magnitude of an operand that can be put on a grid, and infinity for any other.
  double peakOfOperand(const Expr& operand) const {
    if (const Converted value = integersBehind(operand)) return peakOf(*value);
    return constantValue(operand) ? peakOf(*constantValue(operand)) : HUGE_VAL;
  }

  /// The integers of a dequantised value or a float constant on a grid that holds it.
  Expr onGrid(const Expr& operand, const Dequantized& grid) const {
    if (const Converted value = integersBehind(operand))
      return requantized(*value, grid.scale, grid.zero, kInt32);
    const Tensor steps = constantValue(combine("divide", operand, grid.scale))->contiguous();
    Tensor rounded = Tensor::uninitialized(kInt32, steps.shape());
    for (int64_t i = 0; i < steps.size(); ++i) rounded.setInteger(i, std::llround(steps.real(i)));
    return makeConstant(std::move(rounded));
  }

  Converted multiply(const Call& call) const {
    const Converted left = integersBehind(call.arg(0)), right = integersBehind(call.arg(1));
    const auto isPlain = [](const Converted& value) {
      return value && value->isBytes() && value->isPerTensor();
    };
    if (!isPlain(left) || !isPlain(right)) return std::nullopt;
    const auto centred = [](const Dequantized& value) {
      return makeCall("subtract", {makeCast(value.data, kInt32), value.zero});
    };
    return Dequantized{.data = remake(call, {centred(*left), centred(*right)}),
                       .scale = typed(combine("multiply", left->scale, right->scale)),
                       .zero = typed(makeScalar(kInt32, 0)),
                       .reach = left->reach * right->reach};
  }

  Converted add(const Call& call) const {
    Converted left = integersBehind(call.arg(0));
    const Converted right = integersBehind(call.arg(1));
    if (!left && !right) return std::nullopt;
    // A bias that was quantized for its layer's sum needs no rescaling.
    if (left && right && call.op->name != "subtract" && isBiasFor(call, *left, *right)) {
      left->reach += right->reach;
      return left->holding(remake(call, {left->data, right->data}));
    }
    const Converted grid = gridFor(peakOfOperand(call.arg(0)) + peakOfOperand(call.arg(1)));
    if (!grid) return std::nullopt;
    return grid->holding(remake(call, {onGrid(call.arg(0), *grid), onGrid(call.arg(1), *grid)}));
  }

  static bool isBiasFor(const Call& call, const Dequantized& sum, const Dequantized& bias) {
    const int rank = call.type().rank();
    const int axis = call.op->findAttr("axis") ? wrapAxis(call.read().integer("axis"), rank) : rank - 1;
    return sum.data->type() == Type::tensor(call.type().shape(), kInt32) &&
           bias.data->type().dtype() == kInt32 && uniformValue(bias.zero) == 0 &&
           sum.reach + bias.reach <= kMostSteps &&
           (sum.isPerTensor() || (sum.axis == axis && bias.data->type().rank() == 1)) &&
           constantValue(sum.scale)->sameContents(*constantValue(bias.scale));
  }

  Converted clip(const Call& call, const Dequantized& input) const {
    const double low = call.read().real("a_min"), high = call.read().real("a_max");
    Converted grid = gridFor(std::max({peakOf(input), low, -high}));
    if (!grid) return std::nullopt;
    const auto inSteps = [&](double bound) {
      return std::clamp(std::round(bound / *uniformValue(grid->scale)), -grid->reach, grid->reach);
    };
    const double first = inSteps(low), last = inSteps(high);
    grid->reach = std::max(std::abs(first), std::abs(last));
    return grid->holding(withData(call, onGrid(call.arg(0), *grid), {{"a_min", first}, {"a_max", last}}));
  }

  Converted concatenate(const Call& call) const {
    if (!call.arg(0)->is<Tuple>()) return std::nullopt;
    double peak = 0;
    for (const Expr& piece : call.arg(0)->children()) peak = std::max(peak, peakOfOperand(piece));
    const Converted grid = gridFor(peak);
    if (!grid) return std::nullopt;
    Exprs pieces;
    for (const Expr& piece : call.arg(0)->children()) pieces.push_back(onGrid(piece, *grid));
    return grid->holding(withData(call, makeTuple(std::move(pieces))));
  }

  double outputStep_;
  const Reaches& reaches_;
};

/// For each node that leads to a `qnn.quantize` through operators that can be converted, the step of that.
PointerMap<double> outputSteps(const Function& function) {
  PointerMap<double> steps;
  const std::vector<const ExprNode*> nodes = postOrder(&function);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const Call* end = asCallAmong(*node, {"qnn.quantize"});
    if (end && end->arg(1)->type().rank() == 0) steps[end] = uniformValue(end->arg(1)).value_or(0);
    const double step = steps.get(*node);
    if (!(step > 0) || (!end && !passesThrough(**node))) continue;
    for (const Expr& child : (*node)->children()) {
      if (passesThrough(*child) && !(steps.get(child.get()) > 0 && steps.get(child.get()) < step))
        steps[child.get()] = step;
    }
  }
  return steps;
}

Expr convertRegions(const Function& function, const Module& module, PassContext& /*context*/) {
  const PointerMap<double> steps = outputSteps(function);
  Reaches reaches;
  GraphRewriter rewriter(&module);
  return rewriter.run(&function, [&](const Expr& node) -> Expr {
    const double step = steps.get(rewriter.original().get());
    const Call* call = step > 0 ? asPlainCall(node) : nullptr;
    if (!call) return {};
    const Converter converter(step, reaches);
    if (call->op->name == "qnn.quantize") {
      const Expr end = converter.finish(*call);
      return end ? rewriter.tryAdopt(end) : end;
    }
    const Converted value = converter.convert(*call);
    const Expr made = value ? rewriter.tryAdopt(value->asFloats()) : Expr();
    if (made) reaches[made] = value->reach;
    return made;
  });
}

}  // namespace

Pass fakeQuantizationToInteger() {
  return graphPass({"FakeQuantizationToInteger",
                    0,
                    {},
                    "Turns float operators between `qnn.dequantize` and `qnn.quantize` into integer ones."},
                   convertRegions);
}

}  // namespace baton::passes
