// The emitter's nodes that only move elements.
#include <algorithm>

#include "core/ir/extent.h"
#include "formats/onnx/lower/emitter.h"

namespace baton::onnx::lower {
namespace {

Type reshaped(const Expr& x, Shape shape) { return Type::tensor(std::move(shape), dtypeOf(x)); }

bool isOpen(int64_t dim) { return dim < 0; }

/// The opset from which a 0 in the shape of a `Reshape` can be an extent.
constexpr int64_t kAllowsZero = 14;

}  // namespace

Expr Emitter::sizeOf(const Expr& x, int axis) {
  if (!isOpen(shapeOf(x)[axis])) return scalar(shapeOf(x)[axis]);
  const auto remembered = [&](int key, FunctionRef<Expr()> make) {
    for (const Block& block : blocks_) {
      if (const auto found = block.sizes.find({x.get(), key}); found != block.sizes.end())
        return found->second.second;
    }
    const Expr made = make();
    blocks_.back().sizes[{x.get(), key}] = {x, made};
    return made;
  };
  return remembered(axis, [&] {
    const Expr shape =
        remembered(-1, [&] { return node("Shape", {x}, {}, Type::tensor({rankOf(x)}, kInt64)); });
    return gather(shape, scalar(axis), 0);
  });
}

Exprs Emitter::sizesOf(const Expr& x) {
  Exprs sizes;
  for (int axis = 0; axis < rankOf(x); ++axis) sizes.push_back(sizeOf(x, axis));
  return sizes;
}

Expr Emitter::vectorOf(const Exprs& sizes) {
  Exprs parts;
  Shape numbers;
  for (const Expr& size : sizes) {
    if (const Tensor* number = known(size)) {
      numbers.push_back(number->integer(0));
      continue;
    }
    if (!numbers.empty()) parts.push_back(integers(std::exchange(numbers, {})));
    parts.push_back(unsqueeze(size, {0}));
  }
  if (!numbers.empty() || parts.empty()) parts.push_back(integers(numbers));
  return concatenate(parts, 0);
}

Shape Emitter::shapeFrom(const Exprs& sizes) const {
  Shape shape;
  for (const Expr& size : sizes) shape.push_back(known(size) ? known(size)->integer(0) : kAnyDim);
  return shape;
}

Expr Emitter::reshape(const Expr& x, const Exprs& sizes) {
  const Shape shape = shapeFrom(sizes);
  if (elementCount(shape)) return reshape(x, shape);
  const Attrs attrs = opset >= kAllowsZero ? Attrs{{"allowzero", 1}} : Attrs();
  return node("Reshape", {x, vectorOf(sizes)}, attrs, reshaped(x, shape));
}

Expr Emitter::reshape(const Expr& x, const Shape& shape) {
  if (shapeOf(x) == shape) return x;
  const std::optional<int64_t> count = elementCount(shape);
  if (count == 0) return constant(Tensor::zeros(dtypeOf(x), shape));
  if (count && known(x)) return constant(known(x)->reshaped(shape));
  Shape codes = shape;
  std::ranges::replace_if(codes, isOpen, -1);
  return node("Reshape", {x, integers(codes)}, {}, reshaped(x, shape));
}

Expr Emitter::unsqueeze(const Expr& x, const Shape& axes) {
  Shape shape = shapeOf(x);
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  if (axes.empty() || known(x)) return reshape(x, shape);
  return node("Unsqueeze", {x}, {{"axes", axes}}, reshaped(x, shape));
}

Expr Emitter::squeeze(const Expr& x, const Shape& axes) {
  const Shape shape = reducedShape(shapeOf(x), axes, /*keepsAxes=*/false);
  if (axes.empty() || known(x)) return reshape(x, shape);
  return node("Squeeze", {x}, {{"axes", axes}}, reshaped(x, shape));
}

Expr Emitter::transpose(const Expr& x, const Shape& axes) {
  if (std::ranges::is_sorted(axes)) return x;
  if (known(x)) return constant(known(x)->transposed(axes));
  const Call* inner = asCallOf(x, "onnx.Transpose");
  if (const AttrValue* earlier = inner ? inner->attrs.find("perm") : nullptr) {
    Shape both;
    for (const int64_t axis : axes) both.push_back(earlier->items()[axis].integer());
    return transpose(inner->arg(0), both);
  }
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(shapeOf(x)[axis]);
  return node("Transpose", {x}, {{"perm", axes}}, reshaped(x, shape));
}

Expr Emitter::expand(const Expr& x, const Exprs& sizes) {
  const Shape shape = shapeFrom(sizes);
  const std::optional<int64_t> count = elementCount(shape);
  if (count && (count == 0 || count == elementCount(shapeOf(x)))) return reshape(x, shape);
  return node("Expand", {x, vectorOf(sizes)}, {}, reshaped(x, shape));
}

Expr Emitter::concatenate(const Exprs& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Shape shape = shapeOf(parts[0]);
  Extent length = 0;
  for (const Expr& part : parts) length = length + Extent::ofDim(shapeOf(part)[axis]);
  shape[axis] = length.dim();
  return node("Concat", parts, {{"axis", axis}}, reshaped(parts[0], shape));
}

Expr Emitter::gather(const Expr& x, const Expr& indices, int axis) {
  Shape shape = shapeOf(x);
  shape.insert(shape.erase(shape.begin() + axis), shapeOf(indices).begin(), shapeOf(indices).end());
  const Expr positions = dtypeOf(indices) == kInt32 ? indices : cast(indices, kInt64);
  return node("Gather", {x, positions}, {{"axis", axis}}, reshaped(x, shape));
}

Expr Emitter::placeholder(Type type) {
  Exprs sizes;
  for (const int64_t dim : type.shape()) sizes.push_back(scalar(isOpen(dim) ? 0 : dim));
  return expand(scalar(type.dtype(), 0), sizes);
}

Shape reducedShape(const Shape& shape, const Shape& axes, bool keepsAxes) {
  Shape left;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool isFolded = std::ranges::binary_search(axes, axis);
    if (!isFolded || keepsAxes) left.push_back(isFolded ? 1 : shape[axis]);
  }
  return left;
}

}  // namespace baton::onnx::lower
