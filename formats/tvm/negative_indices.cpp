#include "formats/tvm/negative_indices.h"

#include <algorithm>

#include "core/passes/rewrite/calls.h"

namespace baton::tvm {
namespace {

bool mayBeNegative(const Expr& indices) {
  if (!indices->type().dtype().isSigned()) return false;
  const Tensor* value = constantValue(indices);
  return !value || std::ranges::any_of(value->integers(), [](int64_t index) { return index < 0; });
}

/// A vector of int64.
Expr extentsOf(const Expr& data, int64_t first, int64_t count) {
  const std::span<const int64_t> extents = std::span(data->type().shape()).subspan(first, count);
  if (std::ranges::all_of(extents, [](int64_t extent) { return extent >= 0; }))
    return makeConstant(Tensor::ofIntegers(kInt64, {count}, extents));
  return makeCall("strided_slice", {makeCall("shape_of", {data}, {{"dtype", kInt64}})},
                  {{"begin", Shape{first}}, {"end", Shape{first + count}}, {"strides", Shape{1}}});
}

}  // namespace

Expr withIndicesWrapped(const Call& call) {
  const std::string_view name = call.op->name;
  if (!isOneOf(name, {"take", "gather", "gather_nd", "scatter_nd"}) || !mayBeNegative(call.arg(1))) return {};
  if (name == "take")
    return call.read().text("mode") == "fast" ? remake(call, argsOf(call), {{"mode", "wrap"}}) : Expr();

  const Type data = call.arg(0)->type(), indices = call.arg(1)->type();
  if (indices.rank() == 0 || std::ranges::count(data.shape(), 0) > 0) return {};
  const int64_t first = name == "gather"      ? wrapAxis(call.read().integer("axis"), data.rank())
                        : name == "gather_nd" ? call.read().integer("batch_dims")
                                              : 0;
  // The first axis of the others' indices runs over the axes that they pick from.
  Shape shape(indices.rank(), 1);
  if (name != "gather") shape[0] = indices.shape()[0];
  if (shape[0] <= 0) return {};
  const Expr extents = makeCall("reshape", {extentsOf(call.arg(0), first, shape[0])}, {{"newshape", shape}});
  Exprs args = argsOf(call);
  args[1] = makeCall("floor_mod", {makeCast(args[1], kInt64), extents});
  return remake(call, std::move(args));
}

}  // namespace baton::tvm
