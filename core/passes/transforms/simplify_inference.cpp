// SimplifyInference and CanonicalizeOps: operators that stand for plain arithmetic.
#include <algorithm>
#include <cmath>

#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

/// Builds a normalisation from arithmetic. As in the operators themselves, 16-bit floats work in float32.
class Normalisation {
 public:
  explicit Normalisation(const Call& call)
      : call_(call),
        type_(call.arg(0)->type()),
        working_(type_.dtype().bits < 32 ? kFloat32 : type_.dtype()) {}

  Expr batchNorm() const {
    Expr scale = makeCall("divide", {makeScalar(working_, 1), deviation(arg(4))});
    if (read().flag("scale")) scale = makeCall("multiply", {scale, arg(1)});
    Expr data = arg(0), shift = read().flag("center") ? arg(2) : Expr();
    if (hasSmallMean()) {
      const Expr moved = makeCall("multiply", {arg(3), scale});
      shift = shift ? makeCall("subtract", {shift, moved}) : makeCall("negative", {moved});
    } else {
      data = makeCall("subtract", {data, perChannel(arg(3))});
    }
    data = makeCall("multiply", {data, perChannel(scale)});
    if (shift) data = makeCall("add", {data, perChannel(shift)});
    return makeTuple({narrowed(data), call_.arg(3), call_.arg(4)});
  }

  Expr layerNorm() const { return affine(standardised(arg(0), {axis()})); }

  Expr instanceNorm() const {
    Shape axes = identityPermutation(type_.rank());
    std::erase_if(axes, [&](int64_t other) { return other == 0 || other == axis(); });
    return affine(standardised(arg(0), axes));
  }

  Expr groupNorm() const {
    if (!type_.isStatic()) return {};
    Shape grouped(type_.shape().begin(), type_.shape().begin() + axis());
    const int64_t groups = read().integer("num_groups");
    grouped.insert(grouped.end(),
                   {groups, elementCount(std::span(type_.shape()).subspan(axis())).value() / groups});
    return affine(makeReshape(standardised(makeReshape(arg(0), grouped), {axis() + 1}), type_.shape()));
  }

  Expr l2Normalize() const {
    const Expr data = arg(0);
    const Expr squares = makeCall("sum", {makeCall("multiply", {data, data})},
                                  {{"axis", read().attr("axis")}, {"keepdims", true}});
    const Expr held = makeCall("maximum", {squares, makeScalar(working_, read().real("eps"))});
    return narrowed(makeCall("divide", {data, makeCall("sqrt", {held})}));
  }

 private:
  AttrReader read() const { return call_.read(); }
  int axis() const { return wrapAxis(read().integer("axis"), type_.rank()); }
  Expr arg(size_t index) const { return makeCast(call_.arg(index), working_); }
  Expr narrowed(const Expr& value) const {
    return working_ == type_.dtype() ? value : makeCast(value, type_.dtype());
  }
  Expr perChannel(const Expr& vector) const { return alongAxis(vector, axis(), type_.rank()); }

  /// Whether a batch norm's mean can be moved into its shift. Scaling the data before the mean comes off
  /// loses a binary digit for each doubling of the mean beyond the deviation.
  bool hasSmallMean() const {
    constexpr double kMostDeviations = 64;
    const Tensor *means = constantValue(call_.arg(3)), *variances = constantValue(call_.arg(4));
    if (!means || !variances) return false;
    const double epsilon = read().real("epsilon");
    return std::ranges::equal(means->reals(), variances->reals(), [&](double mean, double variance) {
      return std::abs(mean) < kMostDeviations * std::sqrt(variance + epsilon);
    });
  }

  Expr deviation(const Expr& variance) const {
    return makeCall("sqrt", {makeCall("add", {variance, makeScalar(working_, read().real("epsilon"))})});
  }

  Expr standardised(const Expr& data, const Shape& axes) const {
    const Attrs over{{"axis", axes}, {"keepdims", true}};
    const Expr mean = makeCall("mean", {data}, over);
    return makeCall(
        "divide", {makeCall("subtract", {data, mean}), deviation(makeCall("variance", {data, mean}, over))});
  }

  Expr affine(Expr value) const {
    if (read().flag("scale")) value = makeCall("multiply", {value, perChannel(arg(1))});
    if (read().flag("center")) value = makeCall("add", {value, perChannel(arg(2))});
    return narrowed(value);
  }

  const Call& call_;
  Type type_;
  DType working_;
};

RewriteRule expanding(std::string name, Expr (Normalisation::*expand)() const) {
  return onCalls({std::move(name)}, [expand](const Call& call) {
    return call.arg(0)->type().dtype().isComputable() ? (Normalisation(call).*expand)() : Expr();
  });
}

}  // namespace

Pass simplifyInference(bool keepsNorms) {
  const DFPattern data = pattern::wildcard();
  std::vector<RewriteRule> rules = {
      projectionOfTuple(),
      {pattern::isProjection(pattern::isOp("nn.dropout")(data), 0),
       [data](const PatternMatch& match, const GraphRewriter&) { return match[data]; }},
      expanding("nn.batch_norm", &Normalisation::batchNorm),
  };
  if (!keepsNorms) {
    rules.insert(rules.end(), {expanding("nn.layer_norm", &Normalisation::layerNorm),
                               expanding("nn.instance_norm", &Normalisation::instanceNorm),
                               expanding("nn.group_norm", &Normalisation::groupNorm),
                               expanding("nn.l2_normalize", &Normalisation::l2Normalize)});
  }
  return rewritePass(
      {"SimplifyInference", 0, {}, "Expands normalisations into arithmetic, and removes dropout."},
      std::move(rules));
}

Pass canonicalizeOps() {
  const auto toAdd = [](const Call& call) {
    const int rank = call.type().rank();
    return makeCall("add",
                    {call.arg(0), alongAxis(call.arg(1), wrapAxis(call.read().integer("axis"), rank), rank)});
  };
  return rewritePass({"CanonicalizeOps", 3, {}, "Turns `nn.bias_add` into `add`."},
                     {onCalls({"nn.bias_add"}, toAdd)});
}

}  // namespace baton::passes
