#include <algorithm>
#include <cmath>

#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

/// Their speed is worth converting for, and their sums are kept in float32 anyway.
bool alwaysNarrows(const OpDef& op) {
  return !op.name.starts_with("qnn.") && (isConvolution(op) || isTransposedConvolution(op) ||
                                          isOneOf(op.name, {"nn.dense", "nn.matmul", "nn.batch_matmul"}));
}

/// These lose little in 16 bits. All others, such as `exp`, softmax, sums and normalisations, stay in
/// float32.
bool followsInputs(const OpDef& op) {
  return op.view || op.name.starts_with("nn.max_pool") ||
         isOneOf(op.name, {"add",
                           "subtract",
                           "multiply",
                           "maximum",
                           "minimum",
                           "negative",
                           "abs",
                           "clip",
                           "where",
                           "sigmoid",
                           "tanh",
                           "nn.relu",
                           "nn.leaky_relu",
                           "nn.prelu",
                           "nn.bias_add",
                           "nn.pad",
                           "nn.global_max_pool2d",
                           "transpose",
                           "concatenate",
                           "stack",
                           "strided_slice",
                           "take",
                           "tile",
                           "repeat",
                           "reverse",
                           "max",
                           "min",
                           "copy"});
}

/// A narrow value stands in the graph under a cast back to float32, which each user that can moves below
/// itself.
class Narrower {
 public:
  Narrower(DType narrow, const GraphRewriter& rewriter) : narrow_(narrow), rewriter_(rewriter) {}

  Expr step(const Expr& node) {
    const Call* call = asPlainCall(node);
    if (!call || !isWide(node)) return {};
    if (!alwaysNarrows(*call->op) && !(followsInputs(*call->op) && hasNarrowInputs(*call))) return {};
    Exprs args;
    for (const Expr& arg : call->args()) args.push_back(narrowed(arg));
    const Expr result = rewriter_.tryAdopt(remake(
        *call, std::move(args), call->attrs.find("out_dtype") ? Attrs{{"out_dtype", narrow_}} : Attrs()));
    if (!result) return {};
    Expr widened = rewriter_.adopt(makeCast(result, kFloat32));
    narrowed_[widened] = result;
    widened_.insert(widened.get());
    return widened;
  }

 private:
  static bool isWide(const Expr& value) {
    return value->type().isTensor() && value->type().dtype() == kFloat32;
  }

  /// A mask of -1e9, say, would become infinite in float16.
  bool fitsNarrow(const Tensor& constant) const {
    const std::vector<double> values = constant.reals();
    return std::all_of(values.begin(), values.end(), [&](double value) {
      return std::isfinite(roundTo(narrow_, value)) == std::isfinite(value) &&
             (roundTo(narrow_, value) != 0 || value == 0 || values.size() > 1);
    });
  }

  /// Whether some input is narrow already, and the others are parameters or constants that fit.
  bool hasNarrowInputs(const Call& call) const {
    const std::span<const Expr> inputs = call.arg(0)->is<Tuple>() ? call.arg(0)->children() : call.args();
    const auto isNarrow = [&](const Expr& input) { return widened_.contains(input.get()); };
    const auto mayNarrow = [&](const Expr& input) {
      if (!isWide(input) || isNarrow(input)) return true;
      return constantValue(input) ? fitsNarrow(*constantValue(input)) : input->is<Var>();
    };
    return std::any_of(inputs.begin(), inputs.end(), isNarrow) &&
           std::all_of(inputs.begin(), inputs.end(), mayNarrow);
  }

  Expr narrowed(const Expr& value) {
    if (value->is<Tuple>()) {
      Exprs fields;
      for (const Expr& field : value->children()) fields.push_back(narrowed(field));
      return makeTuple(std::move(fields));
    }
    if (!isWide(value)) return value;
    Expr& known = narrowed_[value];
    return known ? known : known = rewriter_.adopt(makeCast(value, narrow_));
  }

  DType narrow_;
  const GraphRewriter& rewriter_;
  std::unordered_map<Expr, Expr> narrowed_;
  PointerSet widened_;
};

}  // namespace

Pass toMixedPrecision(DType dtype) {
  return graphPass({"ToMixedPrecision",
                    0,
                    {},
                    "Runs convolutions, matrix products and what safely follows them in 16 bits."},
                   [dtype](const Function& function, const Module& module, PassContext& context) {
                     const std::string name =
                         dtype.isVoid() ? context.option("relay.ToMixedPrecision.dtype").text() : dtype.str();
                     if (name != "float16" && name != "bfloat16")
                       throw Error("ToMixedPrecision narrows to float16 or bfloat16, not `{}`", name);
                     GraphRewriter rewriter(&module);
                     Narrower narrower(name == "float16" ? kFloat16 : kBFloat16, rewriter);
                     return rewriter.run(&function, [&](const Expr& node) { return narrower.step(node); });
                   });
}

}  // namespace baton::passes
