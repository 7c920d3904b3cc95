// Making tensors from a few numbers.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

/// A family of operators that fill a tensor with one value.
struct Fill {
  std::string_view names[3];
  std::string_view docs[3];
  /// Empty if the value is an argument.
  std::optional<int64_t> value;
};

constexpr Fill kFills[] = {
    {{"zeros", "dyn.zeros", "zeros_like"},
     {"A tensor of zeros.", "Zeros in a shape that is computed at run time.",
      "Zeros in the type of another tensor."},
     0},
    {{"ones", "dyn.ones", "ones_like"},
     {"A tensor of ones.", "Ones in a shape that is computed at run time.",
      "Ones in the type of another tensor."},
     1},
    {{"full", "dyn.full", "full_like"},
     {"A tensor that repeats one value.", "One value repeated in a shape that is computed at run time.",
      "One value repeated in the type of another tensor."},
     std::nullopt},
};

const ArgSpec kFillValue{"fill_value", "Scalar, which is converted to the result's dtype."};

std::function<void(Lowering&)> lowerFill(const Fill& fill, int valueArg) {
  return [&fill, valueArg](Lowering& k) {
    k.define([&](const Index& /*at*/) { return fill.value ? Scalar(*fill.value) : k.arg(valueArg)(); });
  };
}

OpDef shapedFill(const Fill& fill, bool dynamic) {
  OpDef op{
      .name = fill.names[dynamic],
      .doc = fill.docs[dynamic],
      .attrsClass = "relay.attrs.InitOpAttrs",
      .attrs = {dynamic ? AttrSpec{"shape", AttrKind::Ints, kNone, "Unused: the argument gives the shape."}
                        : AttrSpec{"shape", AttrKind::Ints, kRequired, "The extents of the result."},
                {"dtype", AttrKind::DType, "",
                 fill.value ? "Element type of the result; float32 if empty."
                            : "Element type of the result; that of `fill_value` if empty."}},
      .fusion = Fusion::Injective,
      .role = dynamic ? FusionRole::None : FusionRole::Rearrangement,
      .relate =
          [&fill, dynamic](OpContext& ctx) {
            const DType natural = fill.value ? kFloat32 : ctx.tensorOfRank(0, 0).dtype;
            const Index shape = dynamic ? integerValues(ctx, ctx.argCount() - 1) : shapeAttr(ctx, "shape");
            ctx.result({shape, ctx.dtype("dtype", natural)});
          },
      .lower = lowerFill(fill, 0),
  };
  if (!fill.value) op.args.push_back(kFillValue);
  if (dynamic) op.args.push_back({"shape", "Vector of the result's extents."});
  return op;
}

OpDef likeFill(const Fill& fill) {
  OpDef op{
      .name = fill.names[2],
      .doc = fill.docs[2],
      .args = {{"data", "Tensor of which only the shape and dtype are used."}},
      .fusion = Fusion::Elementwise,
      .relate =
          [&fill](OpContext& ctx) {
            if (!fill.value) ctx.tensorOfRank(1, 0);
            relateSameTensor(ctx);
          },
      .lower = lowerFill(fill, 1),
  };
  if (!fill.value) op.args.push_back(kFillValue);
  return op;
}

Scalar rangeLength(OpContext& ctx, DType dtype) {
  const bool isConstant = ctx.constant(0) && ctx.constant(1) && ctx.constant(2);
  const auto read = [&](int arg) {
    if (!isConstant) return cast(dtype.isFloat() ? kFloat64 : kInt64, ctx.value(arg, 0));
    return dtype.isFloat() ? Scalar(ctx.constant(arg)->real(0)) : Scalar(ctx.constant(arg)->integer(0));
  };
  const Scalar span = read(1) - read(0), step = read(2);
  ctx.require(step != 0, Fault::InvalidArgument, onArg(2), "`step` cannot be 0");
  return max(cast(kInt64, -floorDiv(-span, step)), 0);
}

void relateRange(OpContext& ctx) {
  const DType dtype = ctx.dtype("dtype", ctx.tensor(0).dtype);
  for (int arg = 0; arg < 3; ++arg) ctx.expect(arg, {{}, dtype}, "a scalar");
  ctx.result({{rangeLength(ctx, dtype)}, dtype});
}

void lowerRange(Lowering& k) {
  const DType dtype = k.output().dtype, wide = sumType(dtype);
  k.define([&](const Index& at) { return cast(wide, at[0]) * k.arg(2)() + k.arg(0)(); });
}

void relateOneHot(OpContext& ctx) {
  const TensorInfo indices = ctx.tensor(0);
  const DType dtype = ctx.dtype("dtype", ctx.tensorOfRank(1, 0).dtype);
  ctx.tensorOfRank(2, 0);
  const bool dynamic = ctx.argCount() == 4;
  const Scalar depth = dynamic ? cast(kInt64, soleValue(ctx, 3)) : ctx.integer("depth");
  ctx.require(depth > 0, Fault::InvalidAttribute, dynamic ? onArg(3) : onAttr("depth"),
              "`depth` must be positive");
  ctx.result({withInserted(indices.shape, ctx.axis("axis", indices.rank() + 1), depth), dtype});
}

void lowerOneHot(Lowering& k) {
  const int axis = k.axis("axis", k.output().rank());
  const DType dtype = k.output().dtype, wide = k.arg(0).dtype().isFloat() ? kFloat64 : kInt64;
  k.define([&](const Index& at) {
    const Scalar isHot = cast(wide, k.arg(0).at(withoutEntry(at, axis))) == at[axis];
    return select(isHot, cast(dtype, k.arg(1)()), cast(dtype, k.arg(2)()));
  });
}

void addOneHot(OperatorSet& operators) {
  OpDef op{
      .name = "one_hot",
      .doc = "Turns each index into a vector that has one value at that position and another elsewhere.",
      .args = {{"indices", "Positions on the new axis; one outside it marks nothing."},
               {"on_value", "Scalar for the marked positions."},
               {"off_value", "Scalar for the others."}},
      .attrsClass = "relay.attrs.OneHotAttrs",
      .attrs = {{"depth", AttrKind::Int, 1, "The extent of the new axis."},
                {"axis", AttrKind::Int, -1, "Where the new axis goes; -1 is last."},
                {"dtype", AttrKind::DType, "", "Element type of the result; that of `on_value` if empty."}},
      .fusion = Fusion::Injective,
      .relate = [](OpContext& ctx) { beyondTvm([&] { relateOneHot(ctx); }); },
      .lower = lowerOneHot,
  };
  operators.add(op);
  op.name = "dyn.one_hot";
  op.doc = "`one_hot` with a depth that is computed at run time.";
  op.args.push_back({"depth", "Scalar: the extent of the new axis."});
  op.attrs.front().doc = "Unused: the argument gives the depth.";
  operators.add(op);
}

}  // namespace

void add_fill_ops(OperatorSet& operators) {
  for (const Fill& fill : kFills) {
    operators.add(shapedFill(fill, /*dynamic=*/false));
    operators.add(shapedFill(fill, /*dynamic=*/true));
    operators.add(likeFill(fill));
  }
  addOneHot(operators);
  const auto repeated = [](std::string_view name) {
    return AttrSpec{name, AttrKind::Any, kNone, "Unused: TVM repeats the argument here."};
  };
  operators.add({
      .name = "arange",
      .doc =
          "A vector of evenly spaced numbers. Its length is known if they are made of constants and extents.",
      .args = {{"start", "Scalar: the first number."},
               {"end", "Scalar: the number to stop before."},
               {"step", "Scalar: the difference between neighbours."}},
      .attrsClass = "relay.attrs.ArangeAttrs",
      .attrs = {repeated("start"),
                repeated("stop"),
                repeated("step"),
                {"dtype", AttrKind::DType, "", "Element type of the arguments and the result."}},
      .fusion = Fusion::Injective,
      .relate = relateRange,
      .lower = lowerRange,
      .readsConstants = true,
  });
}

}  // namespace baton::ops
