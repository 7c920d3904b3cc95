// Changing the type of elements.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

void relateCast(OpContext& ctx) {
  const DType dtype = ctx.dtype("dtype");
  if (dtype.isVoid()) {
    ctx.fail(Fault::InvalidAttribute, onAttr("dtype").helping("write a type such as `dtype=\"float32\"`"),
             "`dtype` names no element type");
  }
  ctx.result({ctx.tensor(0).shape, dtype});
}

void relateReinterpret(OpContext& ctx) {
  const DType from = ctx.tensor(0).dtype, to = ctx.dtype("dtype", from);
  if (from.bytes() != to.bytes()) {
    ctx.fail(Fault::DtypeMismatch, onAttr("dtype").with(0).helping("use `cast` to convert the values"),
             "the {} of {} cannot be read as {}, which has {}", counted(from.bytes(), "byte"), from, to,
             to.bytes());
  }
  relateCast(ctx);
}

void lowerCast(Lowering& k) { defineCopy(k, k.arg(0)); }

void lowerReinterpret(Lowering& k) {
  const DType to = k.output().dtype;
  if (to.isBool() || k.arg(0).dtype().isBool()) return lowerCast(k);
  k.define([&](const Index& at) { return bitcast(to, k.arg(0).at(at)); });
}

}  // namespace

void add_cast_ops(OperatorSet& operators) {
  const AttrSpec dtype{"dtype", AttrKind::DType, kRequired, "Element type of the result."};
  operators.add({
      .name = "cast",
      .doc = "Converts each element to another type. Floats become integers by rounding toward zero, and "
             "integers that do not fit wrap.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.CastAttrs",
      .attrs = {dtype},
      .fusion = Fusion::Elementwise,
      .relate = relateCast,
      .lower = lowerCast,
  });
  operators.add({
      .name = "cast_like",
      .doc = "Converts each element to the element type of another tensor.",
      .args = {kAnyTensor, {"dtype_like", "Tensor of which only the element type is used."}},
      .fusion = Fusion::Elementwise,
      .relate = [](OpContext& ctx) { ctx.result({ctx.tensor(0).shape, ctx.tensor(1).dtype}); },
      .lower = lowerCast,
  });
  operators.add({
      .name = "reinterpret",
      .doc = "Reads the bits of each element as another type of the same size.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.CastAttrs",
      .attrs = {dtype},
      .fusion = Fusion::Elementwise,
      .relate = [](OpContext& ctx) { beyondTvm([&] { relateReinterpret(ctx); }); },
      .lower = lowerReinterpret,
  });
}

}  // namespace baton::ops
