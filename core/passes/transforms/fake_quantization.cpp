// Moves each `qnn.dequantize` down through the float operators after it, which become integer ones, until it
// meets the `qnn.quantize` that ends the region.
#include <algorithm>
#include <cmath>

#include "core/ir/traverse.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

/// The float value `scale * (data - zero)`. The scale is positive, and may be a vector along `axis`.
struct Affine {
  Expr data, scale, zero;
  int64_t axis = -1;

  static std::optional<Affine> of(const Expr& value) {
    const Call* call = asCallAmong(value, {"qnn.dequantize"});
    if (!call || call->type().dtype() != kFloat32 || !constantValue(call->arg(1))) return std::nullopt;
    const std::vector<double> scales = constantValue(call->arg(1))->reals();
    const std::optional<double> zero = uniformValue(call->arg(2));
    if (!zero || !std::all_of(scales.begin(), scales.end(), [](double scale) { return scale > 0; }))
      return std::nullopt;
    return Affine{call->arg(0), scales.size() == 1 ? makeReshape(call->arg(1), {}) : call->arg(1),
                  makeScalar(kInt32, *zero), wrapAxis(call->read().integer("axis"), call->type().rank())};
  }

  bool isPerTensor() const { return scale->type().rank() == 0; }
  bool isBytes() const { return data->type().dtype().bits == 8; }
  double step() const { return constantValue(scale)->real(0); }
  double offset() const { return constantValue(zero)->real(0); }
  /// The same quantization of other data.
  Expr holding(const Expr& other) const {
    return makeCall("qnn.dequantize", {other, scale, zero}, isPerTensor() ? Attrs() : Attrs{{"axis", axis}});
  }
  Expr requantized(const Expr& newScale, const Expr& newZero, DType dtype) const {
    const Expr source = data->type().dtype() == kUInt16 ? makeCast(data, kInt32) : data;
    return makeCall("qnn.requantize", {source, scale, zero, newScale, newZero},
                    {{"axis", isPerTensor() ? -1 : axis}, {"rounding", "TONEAREST"}, {"out_dtype", dtype}});
  }
};

bool onlyMoves(const OpDef& op) {
  return op.view || op.name.starts_with("nn.max_pool") ||
         isOneOf(op.name, {"transpose", "strided_slice", "take", "tile", "repeat", "reverse", "broadcast_to",
                           "max", "min", "nn.global_max_pool2d", "nn.depth_to_space", "nn.space_to_depth"});
}

bool averages(const OpDef& op) {
  return isOneOf(op.name, {"nn.avg_pool2d", "nn.global_avg_pool2d", "nn.adaptive_avg_pool2d", "mean"});
}

bool isProduct(const OpDef& op) {
  return isOneOf(op.name, {"nn.conv2d", "nn.conv2d_transpose", "nn.dense", "nn.batch_matmul"});
}

bool hasTable(const OpDef& op) {
  return isOneOf(op.name, {"abs", "erf", "exp", "hardswish", "log", "rsqrt", "sigmoid", "sqrt", "tanh"});
}

bool passesThrough(const ExprNode& node) {
  if (!node.is<Call>()) return node.is<Tuple>();
  const OpDef& op = *node.as<Call>().op;
  return onlyMoves(op) || averages(op) || isProduct(op) ||
         isOneOf(op.name,
                 {"add", "subtract", "multiply", "nn.bias_add", "nn.relu", "clip", "nn.pad", "concatenate"});
}

/// Converts the calls that lead to a `qnn.quantize` whose step is known.
class Converter {
 public:
  explicit Converter(double outputStep)
      : fine_{{}, makeScalar(kFloat32, outputStep / kFineSteps), makeScalar(kInt32, 0)} {}

  Expr convert(const Call& call) const {
    const std::string_view name = call.op->name;
    if (name == "qnn.quantize") return quantize(call);
    if (name == "concatenate") return concatenate(call);
    if (isOneOf(name, {"add", "subtract", "multiply", "nn.bias_add"})) return arithmetic(call);
    const std::optional<Affine> input = Affine::of(call.arg(0));
    if (!input) return {};
    if (isProduct(*call.op)) return product(call, *input);
    if (name == "nn.relu")
      return input->holding(
          makeCall("maximum", {input->data, makeCast(input->zero, input->data->type().dtype())}));
    if (name == "clip") return clip(call, *input);
    if (averages(*call.op)) return fine_.holding(withData(call, refined(*input)));
    if (name == "nn.pad") {
      if (uniformValue(call.arg(1)) != 0 || !input->isPerTensor()) return {};
      return input->holding(remake(call, {input->data, input->zero}));
    }
    return input->isPerTensor() ? input->holding(withData(call, input->data))
                                : fine_.holding(withData(call, refined(*input)));
  }

 private:
  /// Values of different scales meet in int32, on a grid this much finer than the region's result.
  static constexpr double kFineSteps = 256;

  Expr refined(const Affine& value) const { return value.requantized(fine_.scale, fine_.zero, kInt32); }

  /// An operand on the fine grid; it may also be a float constant.
  Expr refinedOperand(const Expr& operand) const {
    if (const std::optional<Affine> value = Affine::of(operand)) return refined(*value);
    return constantValue(operand) ? quantizedConstant(operand, fine_.scale) : Expr();
  }

  static Expr quantizedConstant(const Expr& constant, const Expr& scale) {
    const Tensor steps = constantValue(combine("divide", constant, scale))->contiguous();
    Tensor rounded = Tensor::uninitialized(kInt32, steps.shape());
    for (int64_t i = 0; i < steps.size(); ++i) {
      if (!(std::abs(steps.real(i)) < 0x1p30)) return {};
      rounded.setInteger(i, std::llround(steps.real(i)));
    }
    return makeConstant(std::move(rounded));
  }

  static Expr quantize(const Call& call) {
    const DType dtype = call.type().dtype();
    if (const std::optional<Affine> input = Affine::of(call.arg(0))) {
      const bool isSame = input->isPerTensor() && input->data->type() == call.type() &&
                          input->step() == uniformValue(call.arg(1)) &&
                          input->offset() == uniformValue(call.arg(2));
      return isSame ? input->data : input->requantized(call.arg(1), call.arg(2), dtype);
    }
    const Call* function = asPlainCall(call.arg(0));
    const std::optional<Affine> input =
        function && hasTable(*function->op) ? Affine::of(function->arg(0)) : std::nullopt;
    if (!input || !input->isPerTensor() || input->data->type() != call.type()) return {};
    return makeCall(strFormat("qnn.{}", function->op->name),
                    {input->data, input->scale, input->zero, call.arg(1), call.arg(2)});
  }

  static Expr product(const Call& call, const Affine& data) {
    const std::optional<Affine> weight = Affine::of(call.arg(1));
    if (!weight || !data.isPerTensor() || !data.isBytes() || !weight->isBytes()) return {};
    const bool hasLayout = call.op->findAttr("kernel_layout") != nullptr;
    const size_t outputAxis = hasLayout ? call.read().text("kernel_layout").find('O') : 0;
    if (!weight->isPerTensor() && (weight->axis != outputAxis || call.op->name == "nn.batch_matmul"))
      return {};
    if (hasLayout && !call.read().text("out_layout").empty()) return {};
    const int64_t axis =
        hasLayout ? static_cast<int64_t>(call.read().text("data_layout").find('C')) : call.type().rank() - 1;
    const Expr sum = makeCall(strFormat("q{}", call.op->name),
                              {data.data, weight->data, data.zero, weight->zero, data.scale, weight->scale},
                              call.attrs.with("out_dtype", kInt32));
    return Affine{{}, combine("multiply", data.scale, weight->scale), makeScalar(kInt32, 0), axis}.holding(
        sum);
  }

  Expr arithmetic(const Call& call) const {
    const std::optional<Affine> left = Affine::of(call.arg(0)), right = Affine::of(call.arg(1));
    if (call.op->name == "multiply") {
      if (!left || !right || !left->isBytes() || !right->isBytes() || !left->isPerTensor() ||
          !right->isPerTensor())
        return {};
      const auto centred = [](const Affine& value) {
        return makeCall("subtract", {makeCast(value.data, kInt32), value.zero});
      };
      return Affine{{}, combine("multiply", left->scale, right->scale), fine_.zero}.holding(
          remake(call, {centred(*left), centred(*right)}));
    }
    // A bias that was quantized for its layer's sum needs no rescaling.
    if (left && right && call.op->name != "subtract" && isBiasFor(call, *left, *right))
      return left->holding(remake(call, {left->data, right->data}));
    const Expr a = left || right ? refinedOperand(call.arg(0)) : Expr(),
               b = a ? refinedOperand(call.arg(1)) : Expr();
    return b ? fine_.holding(remake(call, {a, b})) : Expr();
  }

  static bool isBiasFor(const Call& call, const Affine& sum, const Affine& bias) {
    const int rank = call.type().rank();
    const int axis = call.op->findAttr("axis") ? wrapAxis(call.read().integer("axis"), rank) : rank - 1;
    return sum.data->type() == Type::tensor(call.type().shape(), kInt32) &&
           bias.data->type().dtype() == kInt32 && bias.offset() == 0 &&
           (sum.isPerTensor() || (sum.axis == axis && bias.data->type().rank() == 1)) &&
           constantValue(sum.scale)->sameContents(*constantValue(bias.scale));
  }

  Expr clip(const Call& call, const Affine& input) const {
    const auto bound = [&](std::string_view attr) {
      return std::clamp(std::round(call.read().real(attr) / fine_.step()), -0x1p30, 0x1p30);
    };
    return fine_.holding(
        withData(call, refined(input), {{"a_min", bound("a_min")}, {"a_max", bound("a_max")}}));
  }

  Expr concatenate(const Call& call) const {
    if (!call.arg(0)->is<Tuple>()) return {};
    Exprs pieces;
    for (const Expr& piece : call.arg(0)->children()) {
      if (!Affine::of(piece)) return {};
      pieces.push_back(refinedOperand(piece));
    }
    return fine_.holding(withData(call, makeTuple(std::move(pieces))));
  }

  Affine fine_;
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

}  // namespace

Pass fakeQuantizationToInteger() {
  return graphPass({"FakeQuantizationToInteger",
                    0,
                    {},
                    "Turns float operators between `qnn.dequantize` and `qnn.quantize` into integer ones."},
                   [](const Function& function, const Module& module, PassContext&) {
                     const PointerMap<double> steps = outputSteps(function);
                     GraphRewriter rewriter(&module);
                     return rewriter.run(&function, [&](const Expr& node) {
                       const double step = steps.get(rewriter.original().get());
                       const Expr made =
                           step > 0 && asPlainCall(node) ? Converter(step).convert(node->as<Call>()) : Expr();
                       return made ? rewriter.tryAdopt(made) : made;
                     });
                   });
}

}  // namespace baton::passes
