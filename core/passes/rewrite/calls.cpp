#include "core/passes/rewrite/calls.h"

#include <algorithm>

namespace baton {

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

Expr wrapOperator(const Expr& /*before*/, const Expr& node) {
  if (!node->is<OpRef>() || !node->type().is(TypeKind::Function)) return node;
  Exprs params;
  for (const Type param : node->type().params()) params.push_back(makeVar("x", param, node->range()));
  return makeFunction(params, makeCall(*node->as<OpRef>().op, params, {}, node->range()), {}, {}, {},
                      node->range());
}

}  // namespace baton
