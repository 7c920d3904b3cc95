// Activations, biases and quantisation. Plain arithmetic needs no rules: `writeElementwise` spells it.
#include <algorithm>
#include <cmath>

#include "formats/onnx/lower/rules.h"

namespace baton::onnx::lower {
namespace {

Expr onFloats(const Site& s, std::string_view op, Attrs attrs = {}) {
  return isCommonFloat(dtypeOf(s[0])) ? s.node(op, {s[0]}, std::move(attrs)) : Expr();
}

Expr writeClip(const Site& s) {
  const DType dtype = dtypeOf(s[0]);
  if (!isCommonFloat(dtype) || !(s.real("a_min") <= s.real("a_max"))) return {};
  return s.node("Clip", {s[0], s.e.scalar(dtype, s.real("a_min")), s.e.scalar(dtype, s.real("a_max"))});
}

/// The convolution or `Gemm` that makes `x`, with this bias along `axis`; null if something else makes it.
Expr withBias(Emitter& e, const Expr& x, const Expr& bias, int axis) {
  const Call* call = x->tryAs<Call>();
  if (const AttrValue* order = asCallOf(x, "onnx.Transpose") ? call->attrs.find("perm") : nullptr) {
    const Expr inner = withBias(e, call->arg(0), bias, static_cast<int>(order->integers()[axis]));
    return inner ? e.transpose(inner, order->integers()) : Expr();
  }
  const bool takesBias = call && isOneOf(call->op->name, {"onnx.Conv", "onnx.ConvTranspose", "onnx.Gemm"}) &&
                         call->args().size() == 2 && !call->attrs.find("beta");
  if (!takesBias || axis != 1 || shapeOf(bias) != Shape{shapeOf(x)[1]}) return {};
  const Expr whole = call->untypedCopy({call->arg(0), call->arg(1), bias}, call->range());
  whole->setType(x->type());
  return whole;
}

Expr writeBiasAdd(const Site& s) {
  const Expr fused = s.ownsData ? withBias(s.e, s[0], s[1], s.axis()) : Expr();
  return fused ? fused : s.e.apply(Opcode::Add, s[0], spreadAlong(s.e, s[1], s.axis(), rankOf(s[0])));
}

Expr writeAdd(const Site& s) {
  return s.ownsData && rankOf(s[0]) == 2 ? withBias(s.e, s[0], s[1], 1) : Expr();
}

Expr writePRelu(const Site& s) {
  if (!isCommonFloat(dtypeOf(s[0]))) return {};
  return s.node("PRelu", {s[0], spreadAlong(s.e, s[1], s.axis(), rankOf(s[0]))});
}

/// `QuantizeLinear` or `DequantizeLinear`, for integers of this type.
Expr writeLinear(const Site& s, std::string_view op, DType dtype) {
  constexpr int64_t kPerAxis = 13;
  const Tensor* zeros = s.e.stored(s[2]);
  if (!zeros || dtype.bits != 8) return {};
  if (!std::ranges::all_of(zeros->integers(), [&](int64_t zero) { return zero == wrapTo(dtype, zero); }))
    return {};
  const Shape& scales = shapeOf(s[1]);
  const Expr single = narrowZeroPoint(s.e, s[2], dtype);
  if (elementCount(scales) == 1)
    return single ? s.node(op, {s[0], s.e.reshape(s[1], Shape()), single}) : Expr();
  if (s.e.opset < kPerAxis || !elementCount(scales)) return {};
  const Expr zeroPoints = s.e.constant(zeros->converted(dtype).broadcastTo(scales));
  return s.node(op, {s[0], s[1], zeroPoints}, {{"axis", s.axis()}});
}

/// Relay's usual rounding sends ties away from zero, where `QuantizeLinear` would be off by one.
Expr writeQuantize(const Site& s) {
  return s.text("rounding") == "TOEVEN" ? writeLinear(s, "QuantizeLinear", s.type().dtype()) : Expr();
}

Expr writeDequantize(const Site& s) {
  // From this opset on, ONNX Runtime's optimiser breaks a model that reshapes or pools such a node's result.
  constexpr int64_t kHasOutputDtype = 21;
  if (s.e.opset >= kHasOutputDtype && dtypeOf(s[0]) == kInt8 && !s.e.stored(s[0])) return {};
  return s.type().dtype() == kFloat32 ? writeLinear(s, "DequantizeLinear", dtypeOf(s[0])) : Expr();
}

}  // namespace

void addElementwise(Rules& rules) {
  rules["nn.relu"] = [](const Site& s) { return onFloats(s, "Relu"); };
  rules["sigmoid"] = [](const Site& s) { return onFloats(s, "Sigmoid"); };
  rules["isnan"] = [](const Site& s) { return onFloats(s, "IsNaN"); };
  rules["nn.leaky_relu"] = [](const Site& s) {
    return onFloats(s, "LeakyRelu", {{"alpha", s.real("alpha")}});
  };
  rules["hardswish"] = [](const Site& s) {
    constexpr int64_t kHasHardSwish = 14;
    return s.e.opset >= kHasHardSwish ? onFloats(s, "HardSwish") : Expr();
  };
  rules["clip"] = writeClip;
  rules["cast"] = rules["cast_like"] = [](const Site& s) { return s.e.cast(s[0], s.type().dtype()); };
  rules["where"] = [](const Site& s) { return s.e.select(s[0], s[1], s[2]); };
  rules["add"] = writeAdd;
  rules["nn.bias_add"] = writeBiasAdd;
  rules["nn.prelu"] = writePRelu;
  rules["qnn.quantize"] = writeQuantize;
  rules["qnn.dequantize"] = writeDequantize;
}

}  // namespace baton::onnx::lower
