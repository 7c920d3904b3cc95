#include "formats/tvm/stand_ins.h"

#include <algorithm>
#include <limits>

#include "core/passes/rewrite/calls.h"

namespace baton::tvm::stand_ins {
namespace {

// The codes of `reshape`.
constexpr int64_t kKeep = 0, kInfer = -1, kMergeTwo = -3;

Expr clipped(const Expr& value, double least, double most) {
  return makeCall("clip", {value}, {{"a_min", least}, {"a_max", most}});
}

/// Reshapes the axes from `first` on, and keeps those before it.
Expr reshapedFrom(const Expr& value, int first, const Shape& tail) {
  Shape shape(first, kKeep);
  shape.insert(shape.end(), tail.begin(), tail.end());
  return makeCall("reshape", {value}, {{"newshape", shape}});
}

Expr cutLike(const Expr& value, const Expr& like, int axis) {
  return makeCall("slice_like", {value, like}, {{"axes", Shape{axis}}});
}

}  // namespace

Expr firstArgument(const Call& call) { return call.arg(0); }

Expr passedCheck(const Call& /*call*/) { return makeScalar(kBool, 1); }

Expr hardswish(const Call& call) {
  const DType dtype = call.type().dtype();
  const Expr gate = clipped(makeCall("add", {call.arg(0), makeScalar(dtype, 3)}), 0, 6);
  return makeCall("divide", {makeCall("multiply", {call.arg(0), gate}), makeScalar(dtype, 6)});
}

Expr scatterElements(const Call& call) {
  return makeCall(
      "scatter_elements", argsOf(call),
      {{"axis", call.read().attr("axis")}, {"reduction", call.op->name == "scatter" ? "update" : "add"}});
}

Expr reverseReshape(const Call& call) {
  return makeCall("contrib_reverse_reshape", argsOf(call), call.attrs.without("reverse"));
}

Expr sizeAsVector(const Call& call) {
  return makeReshape(makeCall("ndarray_size", argsOf(call), {{"dtype", call.type().dtype()}}), {1});
}

Expr productOfRows(const Call& call) {
  const Expr& data = call.arg(0);
  const Shape &shape = data->type().shape(), &result = call.type().shape();
  const Expr rows = shape.size() == 1 ? makeCall("expand_dims", {data}, {{"axis", 0}})
                    : shape.back() > 0
                        ? makeReshape(data, {kInfer, shape.back()})
                        : makeCall("contrib_reverse_reshape", {data}, {{"newshape", Shape{kInfer, kKeep}}});
  const Expr product = withData(call, rows);
  if (std::ranges::count_if(result, [](int64_t extent) { return extent < 0; }) <= 1) {
    Shape stated = result;
    for (int64_t& extent : stated) extent = std::max(extent, kInfer);
    return makeReshape(product, stated);
  }
  const auto extentsOf = [](const Expr& value, int64_t begin, int64_t end) {
    return makeCall("strided_slice", {makeCall("shape_of", {value}, {{"dtype", kInt64}})},
                    {{"begin", Shape{begin}}, {"end", Shape{end}}, {"strides", Shape{1}}});
  };
  const Expr units = result.back() > 0 ? makeConstant(Tensor::ofIntegers(kInt64, {1}, {&result.back(), 1}))
                                       : extentsOf(product, 1, 2);
  return makeCall("dyn.reshape",
                  {product, makeConcatenate({extentsOf(data, 0, std::ssize(shape) - 1), units}, 0)});
}

Expr shiftedRoiAlign(const Call& call) {
  const double half = 0.5 / call.read().real("spatial_scale");
  const std::vector<double> offsets{0, half, half, half, half};
  const Expr shift = makeConstant(Tensor::ofReals(call.arg(1)->type().dtype(), {5}, offsets));
  return makeCall(*call.op, {call.arg(0), makeCall("subtract", {call.arg(1), shift})},
                  call.attrs.without("aligned"));
}

Expr fastErf(const Call& call) { return makeCall("fast_erf", argsOf(call)); }

Expr powerThroughFloats(const Call& call) {
  const Expr real = makeCall("power", {makeCast(call.arg(0), kFloat64), makeCast(call.arg(1), kFloat64)});
  // Going through int64 makes a result that overflows wrap round.
  const Expr whole = makeCall("cast", {real}, {{"dtype", kInt64}});
  return makeCall("cast", {whole}, {{"dtype", call.type().dtype()}});
}

Expr castToResult(const Call& call) { return makeCast(call.arg(0), call.type().dtype()); }

Expr withAxisFromTheStart(const Call& call) {
  return remake(call, argsOf(call), {{"axis", wrapAxis(call.read().integer("axis"), call.type().rank())}});
}

Expr withKernelStated(const Call& call) {
  const std::string layout(call.read().text("kernel_layout"));
  const Shape& kernel = call.arg(1)->type().shape();
  return remake(call, argsOf(call),
                {{"channels", kernel[layout.find('O')]}, {"kernel_size", Shape{kernel[layout.find('W')]}}});
}

Expr narrowedScale(const Call& call) {
  Exprs args = argsOf(call);
  args[1] = makeCast(args[1], kFloat32);
  return remake(call, std::move(args));
}

Expr requantizeThroughFloats(const Call& call) {
  const Expr data = call.arg(0)->type().dtype() == kInt64 ? makeCast(call.arg(0), kInt32) : call.arg(0);
  const Expr real =
      makeCall("qnn.dequantize", {data, call.arg(1), call.arg(2)}, {{"axis", call.read().attr("axis")}});
  return makeCall("qnn.quantize", {real, call.arg(3), call.arg(4)}, {{"out_dtype", call.type().dtype()}});
}

Expr softmaxThroughFloats(const Call& call) {
  Expr real = makeCall("qnn.dequantize", {call.arg(0), call.arg(1), call.arg(2)});
  if (const double beta = call.read().real("beta"); beta != 1)
    real = makeCall("multiply", {real, makeScalar(kFloat32, beta)});
  return makeCall(
      "qnn.quantize",
      {makeCall("nn.softmax", {real}, {{"axis", call.read().attr("axis")}}), call.arg(3), call.arg(4)},
      {{"out_dtype", call.type().dtype()}});
}

Expr unpack(const Call& call) {
  const int64_t bits = call.read().integer("bits");
  Shape shifts;
  for (int64_t shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
  const Expr shifted =
      makeCall("right_shift", {makeCall("expand_dims", {call.arg(0)}, {{"axis", -1}}),
                               makeConstant(Tensor::ofIntegers(kUInt8, {std::ssize(shifts)}, shifts))});
  const Expr fields = makeCall("bitwise_and", {shifted, makeScalar(kUInt8, (1 << bits) - 1)});
  return reshapedFrom(fields, call.type().rank() - 1, {kMergeTwo});
}

Expr blockDequantize(const Call& call) {
  const Expr& data = call.arg(0);
  const int axis = wrapAxis(call.read().integer("axis"), data->type().rank());
  const int64_t size = call.read().integer("block_size"), extent = data->type().shape()[axis];
  const auto forEachElement = [&](const Expr& blocks, DType dtype) {
    if (blocks->type().rank() == 0) return makeCast(blocks, dtype);
    const Expr repeated = makeCall("repeat", {makeCast(blocks, dtype)}, {{"repeats", size}, {"axis", axis}});
    return extent >= 0 && extent % size == 0 ? repeated : cutLike(repeated, data, axis);
  };
  const bool isWide = data->type().dtype() == kInt32 && !call.arg(2)->type().dtype().isFloat();
  const DType exact = isWide ? kInt32 : kFloat32;
  const Expr steps = makeCall("subtract", {makeCast(data, exact), forEachElement(call.arg(2), exact)});
  return makeCall("multiply",
                  {isWide ? makeCast(steps, kFloat32) : steps, forEachElement(call.arg(1), kFloat32)});
}

Expr blockQuantize(const Call& call) {
  const Expr& data = call.arg(0);
  const int last = data->type().rank() - 1;
  const int64_t size = call.read().integer("block_size"), count = call.type().parts()[1].shape().back();
  const int64_t missing = count * size - data->type().shape().back();
  std::vector<AttrValue> widths(last, Shape{0, 0});
  widths.emplace_back(Shape{0, missing});
  const Expr padded = missing == 0 ? data
                                   : makeCall("nn.pad", {data, makeScalar(kFloat32, 0)},
                                              {{"pad_width", AttrValue::list(widths)}});
  const Expr blocks = reshapedFrom(padded, last, {count, size});
  const Expr largest =
      makeCall("max", {makeCall("abs", {blocks})}, {{"axis", Shape{-1}}, {"keepdims", true}});
  const Expr scales = makeCall("divide", {largest, makeScalar(kFloat32, INT8_MAX)});
  // The bound keeps a block of zeros from becoming NaNs.
  const Expr divisors =
      makeCall("maximum", {scales, makeScalar(kFloat32, std::numeric_limits<float>::min())});
  const Expr steps = makeCall("round", {makeCall("divide", {blocks, divisors})});
  const Expr values = reshapedFrom(makeCast(clipped(steps, INT8_MIN, INT8_MAX), kInt8), last, {kMergeTwo});
  return makeTuple(
      {missing == 0 ? values : cutLike(values, data, last), reshapedFrom(scales, last, {count})});
}

}  // namespace baton::tvm::stand_ins
