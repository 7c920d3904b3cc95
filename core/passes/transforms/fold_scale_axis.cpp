// Moves constant scales, one for each channel, into the weights of a convolution or a dense layer.
#include <algorithm>
#include <cmath>

#include "core/ops/nn/layout.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

constexpr int kMaxSteps = 6;

/// An axis of a layer's input or result, and the axis of its weight that goes with it.
struct ChannelAxes {
  int data;
  int weight;
};

/// In 16 bits, a scaled weight could overflow or vanish.
const Call* asLayer(const Expr& expr) {
  const Call* call = asCallAmong(expr, {"nn.conv1d", "nn.conv2d", "nn.conv3d", "nn.conv1d_transpose",
                                        "nn.conv2d_transpose", "nn.conv3d_transpose", "nn.dense"});
  if (!call) return nullptr;
  const DType dtype = call->type().dtype();
  const bool isUniform = call->arg(0)->type().dtype() == dtype && call->arg(1)->type().dtype() == dtype;
  return isUniform && (dtype == kFloat32 || dtype == kFloat64) ? call : nullptr;
}

std::optional<ChannelAxes> channelAxes(const Call& layer, bool ofResult) {
  const Type data = ofResult ? layer.type() : layer.arg(0)->type(), weight = layer.arg(1)->type();
  ChannelAxes axes{data.rank() - 1, ofResult ? 0 : 1};
  if (layer.op->name != "nn.dense") {
    const AttrReader read = layer.read();
    const bool isRelaid = ofResult && !read.text("out_layout").empty();
    const auto dataLayout = Layout::parse(read.text(isRelaid ? "out_layout" : "data_layout"));
    const auto weightLayout = Layout::parse(read.text("kernel_layout"));
    const int64_t groups = read.integer("groups");
    if (!dataLayout || !weightLayout || dataLayout->isBlocked() || weightLayout->isBlocked())
      return std::nullopt;
    axes = {dataLayout->find('C'), weightLayout->find(ofResult || groups > 1 ? 'O' : 'I')};
    const bool isDepthwise = groups == data.shape()[axes.data];
    if (groups > 1 && (isTransposedConvolution(*layer.op) || (!ofResult && !isDepthwise)))
      return std::nullopt;
  } else if (weight.rank() != 2) {
    return std::nullopt;
  }
  const int64_t channels = data.shape()[axes.data];
  return channels > 0 && weight.shape()[axes.weight] == channels ? std::optional(axes) : std::nullopt;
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
    if (constantValue(call.arg(side)) && call.arg(1 - side)->type() == call.type())
      return WithConstant{call.arg(1 - side), call.arg(side)};
  }
  return std::nullopt;
}

bool allOf(const Expr& constant, bool (*test)(double)) {
  const std::vector<double> values = constantValue(constant)->reals();
  return std::all_of(values.begin(), values.end(), test);
}

bool isPositive(double value) { return value > 0; }
/// Far from overflow and underflow, also as a divisor.
bool isModerate(double value) { return std::abs(value) > 1e-12 && std::abs(value) < 1e12; }
bool isModerateOrSmall(double value) { return std::abs(value) < 1e12; }

/// Whether a constant that broadcasts against a tensor of this rank varies along one axis at most.
bool hasOneAxis(const Expr& constant) {
  const Shape& shape = constant->type().shape();
  return std::count(shape.begin(), shape.end(), 1) + 1 >= static_cast<int64_t>(shape.size());
}

class ScaleFolder {
 public:
  ScaleFolder(const GraphRewriter& rewriter, bool constantWeightsOnly)
      : rewriter_(rewriter), constantWeightsOnly_(constantWeightsOnly) {}

  /// `multiply(layer, scale)`.
  Expr foldBackward(const Call& product) const {
    const std::optional<WithConstant> parts = scaleOf(product);
    return parts ? scaled(parts->data, parts->constant, kMaxSteps) : Expr();
  }

  /// `layer(multiply(data, scale))`.
  Expr foldForward(const Call& layer) const {
    const std::optional<WithConstant> parts =
        asLayer(&layer) ? unscaled(layer.arg(0), kMaxSteps) : std::nullopt;
    const Expr weight = parts ? scaledWeight(layer, parts->constant, false) : Expr();
    return weight ? remake(layer, {parts->data, weight}) : Expr();
  }

  /// Two constants added to a layer's result are one bias; this only reorders the layer's sum.
  Expr mergeBiases(const Call& sum) const {
    const std::optional<WithConstant> outer = splitConstant(sum);
    const Call* first = outer ? asCallAmong(outer->data, {"add", "nn.bias_add"}) : nullptr;
    const std::optional<WithConstant> inner =
        first && rewriter_.isUsedOnce(first) ? splitConstant(*first) : std::nullopt;
    if (!inner || !asLayer(inner->data) || inner->constant->type() != outer->constant->type()) return {};
    return makeCall("add", {inner->data, combine("add", inner->constant, outer->constant)});
  }

 private:
  static std::optional<WithConstant> scaleOf(const Call& product) {
    const std::optional<WithConstant> parts = splitConstant(product);
    const DType dtype = product.type().dtype();
    const bool fits = parts && (dtype == kFloat32 || dtype == kFloat64) && hasOneAxis(parts->constant);
    return fits && allOf(parts->constant, isModerateOrSmall) ? parts : std::nullopt;
  }

  /// The value times the scale, with the multiplication moved into weights and constants; or null.
  Expr scaled(const Expr& value, const Expr& scale, int stepsLeft) const {
    const Call* call = asPlainCall(value);
    if (!call || stepsLeft == 0 || !rewriter_.isUsedOnce(value)) return {};
    if (asLayer(value)) {
      const Expr weight = scaledWeight(*call, scale, true);
      return weight ? remake(*call, {call->arg(0), weight}) : Expr();
    }
    const std::string_view name = call->op->name;
    if (isOneOf(name, {"nn.relu", "nn.leaky_relu"})) {
      const Expr data = allOf(scale, isPositive) ? scaled(call->arg(0), scale, stepsLeft - 1) : Expr();
      return data ? withData(*call, data) : Expr();
    }
    if (!isOneOf(name, {"add", "nn.bias_add"})) return {};
    if (const std::optional<WithConstant> parts = splitConstant(*call)) {
      const Expr data = scaled(parts->data, scale, stepsLeft - 1);
      return data ? makeCall("add", {data, combine("multiply", parts->constant, scale)}) : Expr();
    }
    if (call->arg(0)->type() != call->type() || call->arg(1)->type() != call->type()) return {};
    const Expr left = scaled(call->arg(0), scale, stepsLeft - 1);
    const Expr right = left ? scaled(call->arg(1), scale, stepsLeft - 1) : Expr();
    return right ? remake(*call, {left, right}) : Expr();
  }

  /// The value as some cheaper one times a scale.
  std::optional<WithConstant> unscaled(const Expr& value, int stepsLeft) const {
    const Call* call = asCallAmong(value, {"multiply", "add", "nn.bias_add", "nn.relu"});
    if (!call || stepsLeft == 0 || !rewriter_.isUsedOnce(value)) return std::nullopt;
    if (call->op->name == "multiply") return scaleOf(*call);
    if (call->op->name == "nn.relu") {
      const std::optional<WithConstant> inner = unscaled(call->arg(0), stepsLeft - 1);
      if (!inner || !allOf(inner->constant, isPositive)) return std::nullopt;
      return WithConstant{withData(*call, inner->data), inner->constant};
    }
    const std::optional<WithConstant> sum = splitConstant(*call);
    const std::optional<WithConstant> inner = sum ? unscaled(sum->data, stepsLeft - 1) : std::nullopt;
    if (!inner || !allOf(inner->constant, isModerate)) return std::nullopt;
    return WithConstant{makeCall("add", {inner->data, combine("divide", sum->constant, inner->constant)}),
                        inner->constant};
  }

  Expr scaledWeight(const Call& layer, const Expr& scale, bool ofResult) const {
    const Expr& weight = layer.arg(1);
    const std::optional<ChannelAxes> axes = channelAxes(layer, ofResult);
    // A weight that several layers share would be stored once for each.
    if (!axes || !rewriter_.isUsedOnce(weight) || (constantWeightsOnly_ && !constantValue(weight))) return {};
    const Tensor& values = *constantValue(scale);
    const int axis = axes->data - ((ofResult ? layer.type() : layer.arg(0)->type()).rank() - values.rank());
    if (values.size() != 1 && (axis < 0 || values.shape()[axis] != values.size())) return {};
    return combine("multiply", weight,
                   alongAxis(makeReshape(scale, {values.size()}), axes->weight, weight->type().rank()));
  }

  const GraphRewriter& rewriter_;
  bool constantWeightsOnly_;
};

}  // namespace

Pass foldScaleAxis(bool constantWeightsOnly) {
  const auto rule = [=](std::vector<std::string> operators, Expr (ScaleFolder::*fold)(const Call&) const) {
    return onCalls(std::move(operators), [=](const Call& call, const GraphRewriter& rewriter) {
      return (ScaleFolder(rewriter, constantWeightsOnly).*fold)(call);
    });
  };
  return rewritePass(
      {"FoldScaleAxis", 3, {}, "Moves constant scales of channels into the weights before or after them."},
      {rule({"multiply"}, &ScaleFolder::foldBackward), rule({"add"}, &ScaleFolder::mergeBiases),
       rule({"nn.conv1d", "nn.conv2d", "nn.conv3d", "nn.dense"}, &ScaleFolder::foldForward)});
}

}  // namespace baton::passes
