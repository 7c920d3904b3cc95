#include "core/passes/rewrite/calls.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace baton {

bool isPureDataflow(const ExprNode& node) {
  const Call* call = node.tryAs<Call>();
  return call ? !call->op->stateful && !call->op->unknown : isDataflow(node);
}

const Call* asPlainCall(const Expr& expr) {
  const Call* call = expr->tryAs<Call>();
  if (!call || !isPureDataflow(*call)) return nullptr;
  const auto isUnderstood = [&](const Attr& attr) {
    return attr.value.kind() != AttrValue::Kind::Opaque && call->op->findAttr(attr.name.str());
  };
  const auto isTyped = [](const Expr& node) {
    return node->type() && !node->type().contains(TypeKind::Unknown);
  };
  const bool isPlain = isTyped(expr) && std::all_of(call->args().begin(), call->args().end(), isTyped) &&
                       std::all_of(call->attrs.begin(), call->attrs.end(), isUnderstood);
  return isPlain ? call : nullptr;
}

bool isOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool isConstantValue(const Expr& expr) {
  // The size of the type bounds the walk, which sharing could make exponential.
  constexpr uint32_t kMaxParts = 1 << 16;
  if (!expr->is<Tuple>()) return constantValue(expr) != nullptr;
  return expr->type() && expr->type().size() < kMaxParts &&
         std::all_of(expr->children().begin(), expr->children().end(), isConstantValue);
}

std::optional<double> uniformValue(const Expr& expr) {
  constexpr int64_t kMaxElements = 1 << 16;
  if (const Call* call = expr->tryAs<Call>()) {
    if (isOneOf(call->op->name, {"zeros", "zeros_like"})) return 0;
    if (isOneOf(call->op->name, {"ones", "ones_like"})) return 1;
    const bool fills = call->op->name == "full" && call->arg(0)->is<Constant>() && expr->type() &&
                       call->arg(0)->type().dtype() == expr->type().dtype();
    return fills ? uniformValue(call->arg(0)) : std::nullopt;
  }
  const Tensor* value = constantValue(expr);
  if (!value || !value->dtype().isComputable() || value->size() == 0 || value->size() > kMaxElements)
    return std::nullopt;
  const double first = value->real(0);
  // Past this a double no longer tells neighbouring integers apart.
  if (value->dtype().isInteger() && std::abs(first) >= 0x1p53) return std::nullopt;
  for (int64_t i = 1; i < value->size(); ++i) {
    if (std::bit_cast<uint64_t>(value->real(i)) != std::bit_cast<uint64_t>(first)) return std::nullopt;
  }
  return first;
}

bool isStaticTensor(const Expr& expr) { return expr->type().isTensor() && expr->type().isStatic(); }

Expr pickedField(const Expr& expr) {
  const auto* projection = expr->tryAs<Projection>();
  return projection && projection->tuple()->is<Tuple>() ? projection->tuple()->children()[projection->index]
                                                        : Expr();
}

Expr makeScalar(DType dtype, double value) { return makeConstant(Tensor::realScalar(dtype, value)); }

Expr makeReshape(const Expr& data, const Shape& shape) {
  if (data->type().isTensor() && data->type().shape() == shape) return data;
  const bool isExplicit = elementCount(shape).has_value();
  if (const Tensor* value = constantValue(data); value && isExplicit)
    return makeConstant(value->reshaped(shape), data->range());
  Attrs attrs{{"newshape", shape}};
  if (isExplicit && std::count(shape.begin(), shape.end(), 0) > 0) attrs = attrs.with("allowzero", true);
  return makeCall("reshape", {data}, attrs);
}

Expr makeTranspose(const Expr& data, const Shape& axes) {
  if (std::is_sorted(axes.begin(), axes.end())) return data;
  if (const Tensor* value = constantValue(data)) return makeConstant(value->transposed(axes), data->range());
  return makeCall("transpose", {data}, {{"axes", axes}});
}

Expr makeCast(const Expr& data, DType dtype) {
  if (data->type().isTensor() && data->type().dtype() == dtype) return data;
  const Tensor* value = constantValue(data);
  if (value && value->dtype().isComputable() && dtype.isComputable())
    return makeConstant(value->converted(dtype), data->range());
  return makeCall("cast", {data}, {{"dtype", dtype}});
}

Expr makeConcatenate(Exprs parts, int axis) {
  const auto isKnown = [](const Expr& part) {
    return constantValue(part) && constantValue(part)->dtype().isComputable();
  };
  if (!std::all_of(parts.begin(), parts.end(), isKnown))
    return makeCall("concatenate", {makeTuple(std::move(parts))}, {{"axis", axis}});
  Shape shape = constantValue(parts.at(0))->shape();
  shape[axis] = 0;
  for (const Expr& part : parts) shape[axis] += constantValue(part)->shape()[axis];
  const Tensor whole = Tensor::uninitialized(constantValue(parts[0])->dtype(), shape);
  int64_t first = 0;
  for (const Expr& part : parts) {
    const int64_t count = constantValue(part)->shape()[axis];
    constantValue(part)->copyInto(whole.sliced(axis, first, count));
    first += count;
  }
  return makeConstant(whole, parts[0]->range());
}

Expr alongAxis(const Expr& vector, int axis, int rank) {
  if (axis == rank - 1) return vector;
  if (const Tensor* value = constantValue(vector)) {
    Shape shape(rank - axis, 1);
    shape[0] = value->size();
    return makeReshape(vector, shape);
  }
  return makeCall("expand_dims", {vector}, {{"axis", 1}, {"num_newaxis", rank - axis - 1}});
}

Expr remake(const Call& call, Exprs args, const Attrs& changes) {
  Attrs attrs = call.attrs;
  for (const Attr& change : changes) attrs = attrs.with(change.name, change.value);
  return makeCall(*call.op, std::move(args), std::move(attrs), call.range());
}

Expr withData(const Call& call, const Expr& data, const Attrs& changes) {
  Exprs args = argsOf(call);
  args[0] = data;
  return remake(call, std::move(args), changes);
}

Shape transposeAxes(const Call& call) {
  const int rank = call.arg(0)->type().rank();
  Shape axes = call.read().integers("axes");
  for (int64_t& axis : axes) axis = wrapAxis(axis, rank);
  if (!axes.empty()) return axes;
  axes = identityPermutation(rank);
  return {axes.rbegin(), axes.rend()};
}

Shape permuted(const Shape& values, const Shape& axes) {
  Shape result;
  for (const int64_t axis : axes) result.push_back(values[axis]);
  return result;
}

Shape inversePermutation(const Shape& axes) {
  Shape inverse(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) inverse[axes[i]] = static_cast<int64_t>(i);
  return inverse;
}

Shape identityPermutation(int rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace baton
