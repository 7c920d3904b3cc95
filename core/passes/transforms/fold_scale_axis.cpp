// Moves constant scales, one for each channel, into the weights of a convolution or a dense layer. The result
// may differ by the rounding of the layer's own sum and by nothing more, which is what each guard here is
// for.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/passes/evaluate.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

/// How many operators may lie between a scale and its layer.
constexpr int kMaxSteps = 6;

/// The tensor of a layer that is scaled.
enum class Side : uint8_t { Input, Result };

/// An axis of a layer's input or result, and the axis of its weight that goes with it.
struct ChannelAxes {
  int data;
  int weight;
};

/// In 16 bits, a scaled weight would be rounded far more coarsely than the layer's sum is.
const Call* asLayer(const Expr& expr) {
  const Call* call = asCallAmong(expr, {"nn.conv1d", "nn.conv2d", "nn.conv3d", "nn.conv1d_transpose",
                                        "nn.conv2d_transpose", "nn.conv3d_transpose", "nn.dense"});
  if (!call) return nullptr;
  const DType dtype = call->type().dtype();
  const bool isUniform = call->arg(0)->type().dtype() == dtype && call->arg(1)->type().dtype() == dtype;
  return isUniform && (dtype == kFloat32 || dtype == kFloat64) ? call : nullptr;
}

Type typeAt(const Call& layer, Side side) {
  return side == Side::Result ? layer.type() : layer.arg(0)->type();
}

std::optional<ChannelAxes> channelAxes(const Call& layer, Side side) {
  const int64_t groups = layer.op->findAttr("groups") ? layer.read().integer("groups") : 1;
  const std::optional<int> data = side == Side::Result ? resultChannelAxis(layer) : inputChannelAxis(layer);
  const std::optional<int> weight =
      side == Side::Result || groups > 1 ? weightOutputAxis(layer) : weightInputAxis(layer);
  if (!data || !weight) return std::nullopt;
  const int64_t channels = typeAt(layer, side).shape()[*data];
  const bool isDepthwise = groups == channels;
  if (groups > 1 && (isTransposedConvolution(*layer.op) || (side == Side::Input && !isDepthwise)))
    return std::nullopt;
  if (channels <= 0 || layer.arg(1)->type().shape()[*weight] != channels) return std::nullopt;
  return ChannelAxes{*data, *weight};
}

/// A call's constant operand, which does not enlarge the other, and that other.
struct WithConstant {
  Expr data;
  Expr constant;
};

std::optional<WithConstant> splitConstant(const Call& call) {
  if (call.op->name == "nn.bias_add") {
    const int rank = call.type().rank();
    if (!constantValue(call.arg(1))) return std::nullopt;
    return WithConstant{call.arg(0),
                        alongAxis(call.arg(1), wrapAxis(call.read().integer("axis"), rank), rank)};
  }
  for (const int side : {1, 0}) {
    const bool commutes = call.op->name != "subtract";
    if (constantValue(call.arg(side)) && call.arg(1 - side)->type() == call.type() && (side == 1 || commutes))
      return WithConstant{call.arg(1 - side), call.arg(side)};
  }
  return std::nullopt;
}

bool allOf(const Expr& constant, bool (*test)(double)) {
  return std::ranges::all_of(constantValue(constant)->reals(), test);
}

bool isPositive(double value) { return value > 0; }
/// A larger scale could make the terms of an ordinary sum overflow.
bool isModerate(double value) { return std::abs(value) < 1e12; }
bool scalesExactly(double value) {
  int exponent = 0;
  return value == 0 || std::abs(std::frexp(value, &exponent)) == 0.5;
}

/// Whether a constant that broadcasts against a tensor of this rank varies along one axis at most.
bool hasOneAxis(const Expr& constant) {
  const Shape& shape = constant->type().shape();
  return std::count(shape.begin(), shape.end(), 1) + 1 >= static_cast<int64_t>(shape.size());
}

/// Whether some filter holds only whole numbers, as a designed one does and a trained one does not. Its sums
/// of whole numbers are exact, and would not be with rounded weights.
bool hasWholeFilter(const Tensor& weight, int outputAxis) {
  for (int64_t output = 0; output < weight.shape()[outputAxis]; ++output) {
    const Tensor filter = weight.sliced(outputAxis, output, 1);
    bool isWhole = true, isPruned = true;
    for (int64_t i = 0; isWhole && i < filter.size(); ++i) {
      const double value = filter.real(i);
      isWhole = value == std::trunc(value);
      isPruned &= value == 0;
    }
    if (isWhole && !isPruned) return true;
  }
  return false;
}

template <class Float>
int64_t countNormal(const Tensor& values) {
  const Tensor flat = values.contiguous();
  return std::count_if(flat.data<Float>(), flat.data<Float>() + flat.size(), [](Float value) {
    return std::abs(value) >= std::numeric_limits<Float>::min() &&
           std::abs(value) <= std::numeric_limits<Float>::max();
  });
}

int64_t countNormal(const Expr& constant) {
  const Tensor& values = *constantValue(constant);
  return values.dtype() == kFloat32 ? countNormal<float>(values) : countNormal<double>(values);
}

/// Null if the factor is a constant of which an element would overflow, or vanish although its scale is not
/// 0.
Expr productInRange(const Expr& factor, const Expr& scale) {
  Expr product = combine("multiply", factor, scale);
  if (!constantValue(product)) return product;
  const bool isPlain =
      product->type() == factor->type() && countNormal(scale) == constantValue(scale)->size();
  // Times the scale's sign, the factor has the product's shape and zeros, but its own magnitudes.
  const Expr unscaled = isPlain ? factor : combine("multiply", factor, evaluate(makeCall("sign", {scale})));
  return countNormal(product) >= countNormal(unscaled) ? product : Expr();
}

std::optional<WithConstant> scaleOf(const Call& product) {
  const std::optional<WithConstant> parts = splitConstant(product);
  const DType dtype = product.type().dtype();
  const bool fits = parts && (dtype == kFloat32 || dtype == kFloat64) && hasOneAxis(parts->constant);
  return fits && allOf(parts->constant, isModerate) ? parts : std::nullopt;
}

class ScaleFolder {
 public:
  ScaleFolder(const GraphRewriter& rewriter, bool constantWeightsOnly)
      : rewriter_(rewriter), constantWeightsOnly_(constantWeightsOnly) {}

  /// `multiply(layer, scale)`.
  Expr foldBackward(const Call& product) {
    const std::optional<WithConstant> parts = scaleOf(product);
    return parts ? scaled(parts->data, parts->constant, kMaxSteps) : Expr();
  }

  /// `layer(multiply(data, scale))`.
  Expr foldForward(const Call& layer) {
    const std::optional<WithConstant> parts =
        asLayer(&layer) ? unscaled(layer.arg(0), kMaxSteps) : std::nullopt;
    const Expr weight = parts ? scaledWeight(layer, parts->constant, Side::Input) : Expr();
    return weight ? remake(layer, {parts->data, weight}) : Expr();
  }

 private:
  /// The value times the scale, with the multiplication moved into weights and constants; or null.
  Expr scaled(const Expr& value, const Expr& scale, int stepsLeft) {
    const Call* call = asPlainCall(value);
    if (!call || stepsLeft == 0 || !rewriter_.isUsedOnce(value)) return {};
    if (asLayer(value)) {
      const Expr weight = scaledWeight(*call, scale, Side::Result);
      return weight ? remake(*call, {call->arg(0), weight}) : Expr();
    }
    const std::string_view name = call->op->name;
    if (isOneOf(name, {"nn.relu", "nn.leaky_relu"})) {
      const Expr data = allOf(scale, isPositive) ? scaled(call->arg(0), scale, stepsLeft - 1) : Expr();
      return data ? withData(*call, data) : Expr();
    }
    if (!isOneOf(name, {"add", "subtract", "nn.bias_add"})) return {};
    if (const std::optional<WithConstant> parts = splitConstant(*call)) {
      // `(x + c) - c` rounds `x` to the last digit of `c`, and with both scaled it would round to another.
      if (std::exchange(hasPassedBias_, true)) return {};
      const Expr data = scaled(parts->data, scale, stepsLeft - 1);
      const Expr bias = data ? productInRange(parts->constant, scale) : Expr();
      return bias ? makeCall(name == "subtract" ? name : "add", {data, bias}) : Expr();
    }
    if (name != "add" || call->arg(0)->type() != call->type() || call->arg(1)->type() != call->type())
      return {};
    const Expr left = scaled(call->arg(0), scale, stepsLeft - 1);
    const Expr right = left ? scaled(call->arg(1), scale, stepsLeft - 1) : Expr();
    return right ? remake(*call, {left, right}) : Expr();
  }

  /// The value as some cheaper one times a scale. This passes no bias: where `x * s + b` is exactly 0,
  /// `x + b / s` need not be.
  std::optional<WithConstant> unscaled(const Expr& value, int stepsLeft) const {
    const Call* call = asCallAmong(value, {"multiply", "nn.relu"});
    if (!call || stepsLeft == 0 || !rewriter_.isUsedOnce(value)) return std::nullopt;
    if (call->op->name == "multiply") return scaleOf(*call);
    const std::optional<WithConstant> inner = unscaled(call->arg(0), stepsLeft - 1);
    if (!inner || !allOf(inner->constant, isPositive)) return std::nullopt;
    return WithConstant{withData(*call, inner->data), inner->constant};
  }

  Expr scaledWeight(const Call& layer, const Expr& scale, Side side) const {
    const Expr& weight = layer.arg(1);
    const Tensor *filters = constantValue(weight), &scales = *constantValue(scale);
    const std::optional<ChannelAxes> axes = channelAxes(layer, side);
    // A weight that several layers share would be stored once for each.
    if (!axes || !rewriter_.isUsedOnce(weight) || (constantWeightsOnly_ && !filters)) return {};
    const int axis = axes->data - (typeAt(layer, side).rank() - scales.rank());
    if (scales.size() != 1 && (axis < 0 || scales.shape()[axis] != scales.size())) return {};
    if (filters && !allOf(scale, scalesExactly) &&
        hasWholeFilter(*filters, weightOutputAxis(layer).value_or(axes->weight)))
      return {};
    return productInRange(
        weight, alongAxis(makeReshape(scale, {scales.size()}), axes->weight, weight->type().rank()));
  }

  const GraphRewriter& rewriter_;
  bool constantWeightsOnly_;
  bool hasPassedBias_ = false;
};

}  // namespace

Pass foldScaleAxis(bool constantWeightsOnly) {
  const auto rule = [=](std::vector<std::string> operators, Expr (ScaleFolder::*fold)(const Call&)) {
    return onCalls(std::move(operators), [=](const Call& call, const GraphRewriter& rewriter) {
      return (ScaleFolder(rewriter, constantWeightsOnly).*fold)(call);
    });
  };
  return rewritePass(
      {"FoldScaleAxis", 3, {}, "Moves constant scales of channels into the weights before or after them."},
      {rule({"multiply"}, &ScaleFolder::foldBackward),
       rule({"nn.conv1d", "nn.conv2d", "nn.conv3d", "nn.dense"}, &ScaleFolder::foldForward)});
}

}  // namespace baton::passes
