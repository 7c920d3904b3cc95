#include "formats/export/baked_sizes.h"

#include <algorithm>

#include "core/ir/type_extents.h"
#include "core/ops/dialect_operators.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/open_shapes.h"
#include "core/types/followed_values.h"

namespace baton {
namespace {

/// Exporters write this for the end of an axis, and both Relay and ONNX read it so.
constexpr int64_t kEnd = INT32_MAX;

Expr integers(const Shape& values, DType dtype = kInt64) {
  return makeConstant(Tensor::ofIntegers(dtype, {std::ssize(values)}, values));
}

std::optional<Shape> integersIn(std::span<const Expr> args, size_t position) {
  const std::optional<Tensor> value =
      position < args.size() ? followedConstant(args[position]) : std::nullopt;
  return value ? std::optional(value->integers()) : std::nullopt;
}

/// `full` for `dyn.full`.
std::string_view staticName(const Call& call) {
  return call.op->name.substr(call.op->name.starts_with("dyn.") ? 4 : 0);
}

bool endsAtOldEnd(const Call& slice, const Expr& data, int64_t axis, int64_t end) {
  const Shape& old = slice.arg(0)->type().shape();
  const int own = wrapAxis(axis, static_cast<int>(old.size()));
  return old[own] >= 0 && end >= old[own] && end < kEnd && data->type().shape()[own] != old[own];
}

}  // namespace

bool isView(const ExprNode& node) {
  const Call* call = node.tryAs<Call>();
  return call && node.type().isTensor() &&
         (call->op->view ||
          isOneOf(call->op->name, {"onnx.Reshape", "onnx.Flatten", "onnx.Squeeze", "onnx.Unsqueeze"}));
}

bool isFill(const Call& call) {
  return isOneOf(staticName(call), {"zeros", "ones", "full", "onnx.ConstantOfShape"});
}

bool isBroadcast(const Call& call) {
  return isFill(call) || isOneOf(staticName(call), {"broadcast_to", "onnx.Expand"});
}

bool isResizeToSize(const Call& call) {
  if (call.op->name != "onnx.Resize") return call.op->name.starts_with("image.resize");
  return call.args().size() == 4 && call.arg(3)->type().isTensor() && call.arg(3)->type().shape() != Shape{0};
}

Expr ShapeWriter::withShape(const Call& call, Exprs args, const Shape& shape) const {
  if (isView(call)) return reshape(call, args[0], shape);
  if (isFill(call)) return fill(call, std::move(args), shape);
  if (isResizeToSize(call)) return resize(call, std::move(args), shape);
  const Expr stretched = broadcast(args[0], shape);
  return stretched ? stretched->untypedCopy(argsOf(stretched->as<Call>()), call.range()) : Expr();
}

/// A constant, in which a negative number stays as it is; or else formulas in the witnesses' extents.
Expr ShapeWriter::vectorOf(const Shape& shape) const {
  if (std::ranges::all_of(shape, [](int64_t dim) { return dim >= kAnyDim; })) return integers(shape);
  ExtentBindings bindings;
  Exprs used;
  std::vector<AttrValue> names, values;
  const auto isKnown = [&](int64_t dim) { return dim >= kAnyDim || bindings.knows(Extent::ofDim(dim)); };
  for (const Expr& witness : witnesses_) {
    if (!witness->type().isTensor() || witness->type().isStatic() || std::ranges::all_of(shape, isKnown))
      continue;
    std::vector<AttrValue> own;
    std::vector<ExtentMatch> matches;
    for (const int64_t dim : witness->type().shape()) {
      own.emplace_back(dim < kAnyDim ? strFormat("size_{}_{}", used.size(), own.size()) : "?");
      if (dim < kAnyDim) matches.push_back({Extent::ofDim(dim), Extent::named(own.back().text())});
    }
    bindings.learn(matches);
    names.push_back(AttrValue::list(std::move(own)));
    used.push_back(witness);
  }
  if (!std::ranges::all_of(shape, isKnown)) return {};
  for (const int64_t dim : shape)
    values.emplace_back(dim >= kAnyDim ? std::to_string(dim) : bindings.valueOf(Extent::ofDim(dim)).str());
  return makeCall("evaluate_extents", {makeTuple(std::move(used))},
                  {{"names", AttrValue::list(std::move(names))},
                   {"values", AttrValue::list(std::move(values))},
                   {"shape", Shape{std::ssize(shape)}}});
}

Expr ShapeWriter::reshape(const Call& call, const Expr& data, const Shape& shape) const {
  const auto isOpen = [](int64_t dim) { return dim < 0; };
  const bool hasOneOpen = std::ranges::count_if(shape, isOpen) <= 1;
  Shape codes = shape;
  for (size_t axis = 0; axis < codes.size() && !hasOneOpen; ++axis) {
    if (isOpen(codes[axis]) && axis < data->type().shape().size() &&
        data->type().shape()[axis] == codes[axis])
      codes[axis] = 0;
  }
  const bool hasCodes = std::ranges::count_if(codes, isOpen) <= 1;
  std::ranges::replace_if(codes, isOpen, -1);
  if (hasCodes && !writesOnnx_) return makeCall("reshape", {data}, {{"newshape", codes}}, call.range());
  const Expr vector = hasCodes ? integers(codes) : vectorOf(shape);
  if (!vector) return {};
  const bool keepsAttrs = call.op->name == "onnx.Reshape" && hasOneOpen;
  return makeCall(writesOnnx_ ? "onnx.Reshape" : "dyn.reshape", {data, vector},
                  keepsAttrs ? call.attrs : Attrs(), call.range());
}

Expr ShapeWriter::broadcast(const Expr& data, const Shape& shape) const {
  // ONNX stretches both ways, so a 1 keeps an extent.
  Shape stated = shape;
  const Shape& own = data->type().shape();
  for (size_t back = 1; back <= std::min(own.size(), shape.size()) && writesOnnx_; ++back) {
    if (own[own.size() - back] < 0 && own[own.size() - back] == shape[shape.size() - back])
      stated[shape.size() - back] = 1;
  }
  if (!writesOnnx_ && elementCount(shape)) return makeCall("broadcast_to", {data}, {{"shape", shape}});
  const Expr vector = vectorOf(stated);
  return vector ? makeCall(writesOnnx_ ? "onnx.Expand" : "dyn.broadcast_to", {data, vector}) : Expr();
}

Expr ShapeWriter::fill(const Call& call, Exprs args, const Shape& shape) const {
  const std::string_view name = staticName(call);
  args.resize(name == "full" ? 1 : 0);
  if (!writesOnnx_ && elementCount(shape))
    return makeCall(name, std::move(args), call.attrs.with("shape", shape), call.range());
  if (!args.emplace_back(vectorOf(shape))) return {};
  return makeCall(writesOnnx_ ? std::string(name) : strFormat("dyn.{}", name), std::move(args),
                  call.attrs.without("shape"), call.range());
}

Expr ShapeWriter::resize(const Call& call, Exprs args, const Shape& shape) const {
  Shape sizes;
  if (writesOnnx_) {
    const AttrValue* axes = call.attrs.find("axes");
    for (const int64_t axis : axes ? axes->integers() : identityPermutation(call.type().rank()))
      sizes.push_back(shape[wrapAxis(axis, call.type().rank())]);
    args[3] = vectorOf(sizes);
    return args[3] ? remake(call, std::move(args)) : Expr();
  }
  const std::string& layout = call.read().text("layout");
  for (const char letter : {'D', 'H', 'W'}) {
    if (layout.find(letter) < shape.size()) sizes.push_back(shape[layout.find(letter)]);
  }
  if (elementCount(sizes)) return remake(call, std::move(args), {{"size", sizes}});
  const Expr vector =
      sizes.size() == 2 && call.read().text("coordinate_transformation_mode") != "tf_crop_and_resize"
          ? vectorOf(sizes)
          : Expr();
  if (!vector) return {};
  return makeCall("dyn.image.resize2d", {args[0], vector, makeConstant(Tensor::zeros(kFloat32, {4}))},
                  call.attrs.without("size"), call.range());
}

Expr withOpenEnds(const Call& call, Exprs args) {
  if (call.op->name == "strided_slice") {
    const AttrReader read = call.read();
    const bool isBySize = read.text("slice_mode") == "size";
    std::vector<AttrValue> ends(read.attr("end").items().begin(), read.attr("end").items().end());
    const Shape begins = read.integers("begin");
    for (size_t i = 0; i < ends.size(); ++i) {
      const int64_t end = ends[i].integer() + (isBySize && i < begins.size() ? begins[i] : 0);
      if (endsAtOldEnd(call, args[0], read.isNone("axes") ? i : read.integers("axes")[i], end))
        ends[i] = isBySize ? -1 : kEnd;
    }
    return remake(call, std::move(args), {{"end", AttrValue::list(std::move(ends))}});
  }
  std::optional<Shape> ends = call.op->name == "onnx.Slice" ? integersIn(args, 2) : std::nullopt;
  if (!ends || ends != integersIn(call.args(), 2)) return {};
  const Shape axes = integersIn(args, 3).value_or(identityPermutation(static_cast<int>(ends->size()))),
              old = *ends;
  for (size_t i = 0; i < ends->size(); ++i) {
    if (endsAtOldEnd(call, args[0], axes.at(i), old[i])) (*ends)[i] = kEnd;
  }
  if (ends == old) return {};
  args[2] = integers(*ends, args[2]->type().dtype());
  return remake(call, std::move(args));
}

}  // namespace baton
