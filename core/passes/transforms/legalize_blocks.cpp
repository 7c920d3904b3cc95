#include "core/passes/transforms/legalize_blocks.h"

#include "core/loop/arithmetic.h"
#include "core/ops/qnn/blocks.h"
#include "core/passes/rewrite/arithmetic.h"
#include "core/passes/rewrite/calls.h"

namespace baton::passes {
namespace {

using loop::Index;

/// Reshapes the last axes of a tensor whose other extents may be open.
Expr withLastAxes(const Expr& value, int keptAxes, const Shape& last) {
  Shape codes(keptAxes, 0);
  codes.insert(codes.end(), last.begin(), last.end());
  return makeCall("reshape", {value}, {{"newshape", codes}});
}

/// A value for each of the `extent` elements along an axis, from one for each of the call's blocks.
Expr unblocked(const Call& call, const Expr& value, int64_t axis, int64_t extent) {
  const int64_t size = call.read().integer("block_size");
  const Expr repeated = makeCall("repeat", {value}, {{"repeats", size}, {"axis", axis}});
  if (extent % size == 0) return repeated;
  return makeCall(
      "strided_slice", {repeated},
      {{"begin", Shape{0}}, {"end", Shape{extent}}, {"strides", Shape{1}}, {"axes", Shape{axis}}});
}

}  // namespace

Expr legalizeUnpack(const Call& call) {
  const int rank = call.type().rank();
  const int64_t bits = call.read().integer("bits"), extent = call.type().shape().back();
  if (extent <= 0) return {};
  Exprs fields;
  for (int64_t shift = 0; shift < 8; shift += bits) {
    fields.push_back(makeElementwise(
        {{call.arg(0), kUInt8}}, [&](const Index& byte) { return (byte[0] >> shift) & ((1 << bits) - 1); }));
  }
  return withLastAxes(makeCall("stack", {makeTuple(std::move(fields))}, {{"axis", rank}}), rank - 1,
                      {extent});
}

Expr legalizeBlockQuantize(const Call& call) {
  const Expr& data = call.arg(0);
  const int last = data->type().rank() - 1;
  const int64_t size = call.read().integer("block_size"), extent = data->type().shape().back();
  if (extent <= 0) return {};
  const int64_t blocks = (extent + size - 1) / size;
  Expr magnitudes = makeCall("abs", {data});
  if (extent % size != 0) {
    std::vector<AttrValue> widths(last, Shape{0, 0});
    widths.emplace_back(Shape{0, blocks * size - extent});
    magnitudes = makeCall("nn.pad", {magnitudes, makeScalar(kFloat32, 0)},
                          {{"pad_width", AttrValue::list(std::move(widths))}});
  }
  const Expr largest =
      makeCall("max", {withLastAxes(magnitudes, last, {blocks, size})}, {{"axis", Shape{-1}}});
  const Expr scales =
      makeElementwise({{largest, kFloat32}}, [](const Index& x) { return ops::scaleOfBlock(x[0]); });
  const Expr integers = makeElementwise({{data, kFloat32}, {unblocked(call, scales, last, extent), kFloat32}},
                                        [](const Index& x) { return ops::quantizedInBlock(x[0], x[1]); });
  return makeTuple({integers, scales});
}

Expr legalizeBlockDequantize(const Call& call) {
  const int64_t axis = wrapAxis(call.read().integer("axis"), call.type().rank());
  const int64_t extent = call.type().shape()[axis];
  if (extent < 0) return {};
  std::vector<Elements> operands;
  for (const Expr& arg : call.args()) {
    const bool isPerBlock = !operands.empty() && arg->type().rank() > 0;
    operands.push_back({isPerBlock ? unblocked(call, arg, axis, extent) : arg, arg->type().dtype()});
  }
  return makeElementwise(operands, [](const Index& x) { return ops::dequantizedInBlock(x[0], x[1], x[2]); });
}

}  // namespace baton::passes
