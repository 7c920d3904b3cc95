// SimplifyExpr, whose rules keep every bit of the result, and FastMath, whose rules do not.
#include <algorithm>
#include <cmath>

#include "core/analysis/casts.h"
#include "core/passes/rewrite/open_shapes.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

/// The first argument, if it has the call's type and all its extents are known.
Expr dataIfSameType(const Call& call) {
  return call.type() == call.arg(0)->type() && call.type().isStatic() ? call.arg(0) : Expr();
}

Expr simplifyOpenView(const Call& call) {
  const Call* inner = asPlainCall(call.arg(0));
  // A view whose size is not proved has that to check at run time.
  if (inner && inner->op->view && haveEqualSizes(inner->type(), inner->arg(0)->type())) {
    if (Expr merged = reshapeByCodes(inner->arg(0), call.type())) return merged;
  }
  const Expr direct = reshapeByCodes(call.arg(0), call.type());
  return call.args().size() > 1 || direct == call.arg(0) ? direct : Expr();
}

Expr simplifyView(const Call& call) {
  if (!call.type().isTensor() || !call.arg(0)->type().isTensor()) return {};
  if (!isStaticTensor(&call) || !isStaticTensor(call.arg(0))) return simplifyOpenView(call);
  const Call* inner = asPlainCall(call.arg(0));
  if (inner && inner->op->view && isStaticTensor(inner->arg(0)))
    return makeReshape(inner->arg(0), call.type().shape());
  return call.args().size() > 1 ? makeReshape(call.arg(0), call.type().shape()) : dataIfSameType(call);
}

Expr simplifyTranspose(const Call& call) {
  Shape axes = transposeAxes(call);
  if (const Call* inner = asCallAmong(call.arg(0), {"transpose"}))
    return makeTranspose(inner->arg(0), mergedAxes(call, *inner));
  if (std::is_sorted(axes.begin(), axes.end())) return call.arg(0);
  std::erase_if(axes, [&](int64_t axis) { return call.arg(0)->type().shape()[axis] == 1; });
  if (!std::is_sorted(axes.begin(), axes.end())) return {};
  return call.type().isStatic() ? makeReshape(call.arg(0), call.type().shape())
                                : reshapeByCodes(call.arg(0), call.type());
}

Expr simplifyDynamicBroadcast(const Call& call) { return broadcastByFixedExtents(call.arg(0), call.type()); }

Expr simplifyLayoutTransform(const Call& call) {
  if (call.read().text("src_layout") == call.read().text("dst_layout")) return call.arg(0);
  const Call* inner = asCallAmong(call.arg(0), {"layout_transform"});
  return inner && undoesTranspose(call, *inner) ? inner->arg(0) : Expr();
}

Expr simplifyCast(const Call& call) {
  const DType to = call.type().dtype(), middle = call.arg(0)->type().dtype();
  if (to == middle || call.op->name == "cast_like") return makeCast(call.arg(0), to);
  const Call* inner = asCallAmong(call.arg(0), {"cast"});
  if (!inner) return {};
  const DType from = inner->arg(0)->type().dtype();
  const bool skipsNothing =
      isLosslessCast(from, middle) && (from == to || from.isFloat() == middle.isFloat());
  return skipsNothing ? makeCast(inner->arg(0), to) : Expr();
}

Expr concreteLike(const Call& call) {
  if (!call.type().isStatic()) return {};
  const std::string_view name = call.op->name.substr(0, call.op->name.rfind("_like"));
  Attrs attrs{{"shape", call.type().shape()}};
  if (name == "broadcast_to") return makeCall(name, {call.arg(0)}, attrs);
  return makeCall(name, {call.args().begin() + 1, call.args().end()},
                  attrs.with("dtype", call.type().dtype()));
}

Expr dropWholeSlice(const Call& call) {
  const Shape strides = call.read().integers("strides");
  return std::any_of(strides.begin(), strides.end(), [](int64_t step) { return step < 0; })
             ? Expr()
             : dataIfSameType(call);
}

Expr dropEmptyPad(const Call& call) {
  const std::span<const AttrValue> widths = call.read().attr("pad_width").items();
  const auto isEmpty = [](const AttrValue& pair) { return pair.integers() == Shape{0, 0}; };
  return std::all_of(widths.begin(), widths.end(), isEmpty) ? call.arg(0) : Expr();
}

Expr dropSingleConcatenate(const Call& call) {
  return call.arg(0)->is<Tuple>() && call.arg(0)->children().size() == 1 ? call.arg(0)->children()[0]
                                                                         : Expr();
}

Expr mergeClips(const Call& call) {
  const Call* inner = asCallAmong(call.arg(0), {"clip"});
  if (!inner) return {};
  const double low = std::max(call.read().real("a_min"), inner->read().real("a_min"));
  const double high = std::min(call.read().real("a_max"), inner->read().real("a_max"));
  return low <= high ? withData(call, inner->arg(0), {{"a_min", low}, {"a_max", high}}) : Expr();
}

/// The extreme of all elements does not depend on their order.
Expr dropReorderingBeforeExtreme(const Call& call) {
  const Call* inner = asPlainCall(call.arg(0));
  const bool reorders = inner && (inner->op->name == "transpose" ||
                                  (inner->op->view && haveEqualSizes(inner->type(), inner->arg(0)->type())));
  return reorders && call.attrs.empty() ? withData(call, inner->arg(0)) : Expr();
}

/// Whether `operand` can stand for the call, although broadcasting with `other` is dropped.
bool decidesType(const Call& call, const Expr& operand, const Expr& other) {
  return operand->type() == call.type() &&
         (call.type().isStatic() || elementCount(other->type().shape()) == 1);
}

/// Adding 0 to a float turns -0 into 0, so it does nothing only if the sign of zero is ignored.
enum class SignOfZero : uint8_t { Kept, Ignored };

/// `x * 1` and the like.
Expr dropNeutral(const Call& call, SignOfZero sign) {
  const std::string_view name = call.op->name;
  const bool isExact = !call.type().dtype().isFloat();
  for (const int side : {1, 0}) {
    const std::optional<double> value = uniformValue(call.arg(side));
    const Expr& operand = call.arg(1 - side);
    if (!value || !decidesType(call, operand, call.arg(side)) ||
        (side == 0 && !isOneOf(name, {"add", "multiply"})))
      continue;
    const bool keepsZeros = isExact || sign == SignOfZero::Ignored || std::signbit(*value) == (name == "add");
    if (isOneOf(name, {"add", "subtract"}) ? *value == 0 && keepsZeros : *value == 1) return operand;
    if (name == "multiply" && *value == 0 && isExact) return makeCall("zeros_like", {operand});
  }
  return {};
}

/// An operand that repeats one value need only be that value, if the other gives the shape.
Expr scalarOperand(const Call& call) {
  for (const int side : {0, 1}) {
    const Expr &filled = call.arg(side), &other = call.arg(1 - side);
    const std::optional<double> value = filled->is<Call>() ? uniformValue(filled) : std::nullopt;
    const DType dtype = filled->type().dtype();
    if (!value || !dtype.isComputable() || !isStaticTensor(other) ||
        other->type().shape() != call.type().shape())
      continue;
    Exprs args = argsOf(call);
    args[side] = makeScalar(dtype, *value);
    return remake(call, std::move(args));
  }
  return {};
}

enum class Numbers : uint8_t { Integers, Floats };

/// `(x + a) + b` as `x + (a + b)` for constants, and likewise for `multiply`. Integers wrap to the same
/// result in either order, but floats round at each step.
RewriteRule gatherConstants(const std::string& name, Numbers numbers) {
  const DFPattern data = pattern::wildcard(), first = pattern::isConstant(), second = pattern::isConstant();
  const DFPattern inner = pattern::isOp(name)(data, first);
  return {pattern::isOp(name)(inner, second), [=](const PatternMatch& match, const GraphRewriter& rewriter) {
            const Tensor *a = constantValue(match[first]), *b = constantValue(match[second]);
            const bool applies = a && b && a->dtype().isFloat() == (numbers == Numbers::Floats) &&
                                 rewriter.isUsedOnce(match[inner]) && !match[data]->is<Constant>() &&
                                 (a->shape() == b->shape() || a->size() == 1 || b->size() == 1);
            return applies ? makeCall(name, {match[data], combine(name, match[first], match[second])})
                           : Expr();
          }};
}

/// `f(f(x))` as `x`.
RewriteRule involution(const std::string& name) {
  const DFPattern data = pattern::wildcard();
  return {pattern::isOp(name)(pattern::isOp(name)(data)),
          [=](const PatternMatch& match, const GraphRewriter&) { return match[data]; }};
}

/// `f(f(x))` as `f(x)`.
RewriteRule idempotent(const std::string& name) {
  const DFPattern inner = pattern::isOp(name);
  return {pattern::isOp(name)(inner),
          [=](const PatternMatch& match, const GraphRewriter&) { return match[inner]; }};
}

Expr multiplyByReciprocal(const Call& call) {
  const Tensor* divisor = constantValue(call.arg(1));
  if (!divisor || !divisor->dtype().isFloat() || !divisor->dtype().isComputable()) return {};
  const Expr reciprocal = combine("divide", makeScalar(divisor->dtype(), 1), call.arg(1));
  const std::vector<double> values = constantValue(reciprocal)->reals();
  const bool isSafe =
      std::all_of(values.begin(), values.end(), [](double value) { return std::isnormal(value); });
  return isSafe ? makeCall("multiply", {call.arg(0), reciprocal}) : Expr();
}

Expr approximate(const Call& call) {
  if (call.type().dtype() != kFloat32) return {};
  const std::string_view name = call.op->name;
  return makeCall(name == "nn.softmax" ? "nn.fast_softmax" : strFormat("fast_{}", name), argsOf(call),
                  call.attrs);
}

}  // namespace

Pass simplifyExpr() {
  const std::vector<std::string> arithmetic{"add", "subtract", "multiply", "divide"};
  return rewritePass(
      {"SimplifyExpr",
       0,
       {},
       "Removes and merges reshapes, transposes, casts and neutral arithmetic, bit for bit."},
      {
          projectionOfTuple(),
          onCalls(operatorsWhere([](const OpDef& op) { return op.view && !op.name.starts_with("vm."); }),
                  simplifyView),
          onCalls({"transpose"}, simplifyTranspose),
          onCalls({"layout_transform"}, simplifyLayoutTransform),
          onCalls({"cast", "cast_like"}, simplifyCast),
          onCalls({"broadcast_to", "broadcast_to_like", "tile", "repeat", "copy"}, dataIfSameType),
          onCalls({"zeros_like", "ones_like", "full_like", "broadcast_to_like"}, concreteLike),
          onCalls({"dyn.broadcast_to"}, simplifyDynamicBroadcast),
          onCalls({"strided_slice"}, dropWholeSlice),
          onCalls({"nn.pad"}, dropEmptyPad),
          onCalls({"concatenate"}, dropSingleConcatenate),
          onCalls({"clip"}, mergeClips),
          onCalls({"min", "max"}, dropReorderingBeforeExtreme),
          onCalls(arithmetic, [](const Call& call) { return dropNeutral(call, SignOfZero::Kept); }),
          onCalls({"add", "subtract", "multiply", "divide", "maximum", "minimum", "power"}, scalarOperand),
          gatherConstants("add", Numbers::Integers),
          gatherConstants("multiply", Numbers::Integers),
          involution("negative"),
          involution("bitwise_not"),
          idempotent("nn.relu"),
          idempotent("abs"),
      });
}

Pass fastMath(bool approximates) {
  std::vector<RewriteRule> rules = {
      onCalls({"add", "subtract"}, [](const Call& call) { return dropNeutral(call, SignOfZero::Ignored); }),
      onCalls({"divide"}, multiplyByReciprocal),
      gatherConstants("add", Numbers::Floats),
      gatherConstants("multiply", Numbers::Floats),
  };
  if (approximates) rules.push_back(onCalls({"exp", "erf", "tanh", "nn.softmax"}, approximate));
  return rewritePass(
      {"FastMath", 4, {}, "Approximates `exp`, `erf`, `tanh` and softmax, and regroups constants."},
      std::move(rules));
}

}  // namespace baton::passes
