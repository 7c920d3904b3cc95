// Functions of one element.
#include "core/ops/tensor/common.h"
#include "core/ops/tensor/unary.h"

namespace baton::ops {
namespace {

struct Unary {
  std::string_view name;
  std::string_view doc;
  UnaryFn compute;
  void (*relate)(OpContext&) = relateSameTensor;
};

void relatePredicate(OpContext& ctx) { ctx.result({ctx.tensor(0).shape, kBool}); }

void relateBits(OpContext& ctx) {
  if (!ctx.tensor(0).dtype.isBool()) beyondTvm([&] { ctx.requireInteger(0); });
  relateSameTensor(ctx);
}

template <Opcode Operation>
Scalar apply(const Scalar& x) {
  return unary(Operation, x);
}

Scalar sigmoid(const Scalar& x) { return 1.0 / (1.0 + exp(-widened(x))); }

Scalar hardswish(const Scalar& x) { return widened(x) * clamp(widened(x) + 3.0, 0.0, 6.0) / 6.0; }

Scalar sign(const Scalar& x) {
  return select(x > 0, cast(x.dtype(), Scalar(1)), select(x < 0, cast(x.dtype(), Scalar(-1)), x));
}

Scalar isInfinite(const Scalar& x) {
  return x.dtype().isFloat() ? abs(x) == loop::highest(x.dtype()) : false;
}

Scalar isFinite(const Scalar& x) { return x.dtype().isFloat() ? abs(x) < loop::highest(x.dtype()) : true; }

constexpr Unary kUnaries[] = {
    {"abs", "The magnitude of each element.", apply<Opcode::Abs>},
    {"negative", "Each element with its sign changed.", apply<Opcode::Neg>},
    {"sign", "-1, 0 or 1 as each element is negative, zero or positive.", sign},
    {"floor", "Rounds each element down to a whole number.", apply<Opcode::Floor>},
    {"ceil", "Rounds each element up to a whole number.", apply<Opcode::Ceil>},
    {"trunc", "Rounds each element toward zero.", apply<Opcode::Trunc>},
    {"round", "Rounds each element to the nearest whole number; ties go away from zero.",
     apply<Opcode::Round>},
    {"sqrt", "The square root of each element.", apply<Opcode::Sqrt>},
    {"rsqrt", "One over the square root of each element.",
     [](const Scalar& x) { return 1.0 / sqrt(widened(x)); }},
    {"exp", "e raised to each element.", apply<Opcode::Exp>},
    {"log", "The natural logarithm of each element.", apply<Opcode::Log>},
    {"log2", "The base-2 logarithm of each element.", apply<Opcode::Log2>},
    {"log10", "The base-10 logarithm of each element.", apply<Opcode::Log10>},
    {"erf", "The error function of each element.", apply<Opcode::Erf>},
    {"sigmoid", "`1 / (1 + exp(-x))` of each element.", sigmoid},
    {"hardswish", "`x * clip(x + 3, 0, 6) / 6` of each element.", hardswish},
    {"sin", "The sine of each element, given in radians.", apply<Opcode::Sin>},
    {"cos", "The cosine of each element, given in radians.", apply<Opcode::Cos>},
    {"tan", "The tangent of each element, given in radians.", apply<Opcode::Tan>},
    {"asin", "The inverse sine of each element, in radians.", apply<Opcode::Asin>},
    {"acos", "The inverse cosine of each element, in radians.", apply<Opcode::Acos>},
    {"atan", "The inverse tangent of each element, in radians.", apply<Opcode::Atan>},
    {"sinh", "The hyperbolic sine of each element.", apply<Opcode::Sinh>},
    {"cosh", "The hyperbolic cosine of each element.", apply<Opcode::Cosh>},
    {"tanh", "The hyperbolic tangent of each element.", apply<Opcode::Tanh>},
    {"asinh", "The inverse hyperbolic sine of each element.", apply<Opcode::Asinh>},
    {"acosh", "The inverse hyperbolic cosine of each element.", apply<Opcode::Acosh>},
    {"atanh", "The inverse hyperbolic tangent of each element.", apply<Opcode::Atanh>},
    {"fast_exp", "`exp`, where an approximation is allowed. Baton computes it as `exp`.", apply<Opcode::Exp>},
    {"fast_erf", "`erf`, where an approximation is allowed. Baton computes it as `erf`.", apply<Opcode::Erf>},
    {"fast_tanh", "`tanh`, where an approximation is allowed. Baton computes it as `tanh`.",
     apply<Opcode::Tanh>},
    {"logical_not", "True where an element is false or zero.", [](const Scalar& x) { return !x; }},
    {"bitwise_not", "Flips every bit of each integer.", apply<Opcode::Not>, relateBits},
    {"isnan", "True where an element is NaN.", loop::isNan, relatePredicate},
    {"isinf", "True where an element is infinite.", isInfinite, relatePredicate},
    {"isfinite", "True where an element is neither infinite nor NaN.", isFinite, relatePredicate},
};

/// A limit in the elements' own type. One beyond an integer type's range becomes the end of that range.
Scalar limitIn(DType dtype, double limit) {
  if (dtype.isFloat()) return Scalar::ofReal(dtype, limit);
  const Scalar low = loop::lowest(dtype), high = loop::highest(dtype);
  return limit <= low.real() ? low : limit >= high.real() ? high : cast(dtype, Scalar(limit));
}

void lowerClip(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Scalar low = limitIn(data.dtype(), k.real("a_min")), high = limitIn(data.dtype(), k.real("a_max"));
  k.define([&](const Index& at) { return clamp(data.at(at), low, high); });
}

}  // namespace

UnaryFn unaryFunction(std::string_view name) {
  for (const Unary& row : kUnaries) {
    if (row.name == name) return row.compute;
  }
  BATON_UNREACHABLE("the unary operator exists");
}

void add_unary_ops(OperatorSet& operators) {
  for (const Unary& row : kUnaries) {
    operators.add({
        .name = row.name,
        .doc = row.doc,
        .args = {kAnyTensor},
        .fusion = Fusion::Elementwise,
        .relate = row.relate,
        .lower =
            [&row](Lowering& k) { k.define([&](const Index& at) { return row.compute(k.arg(0).at(at)); }); },
    });
  }
  operators.add({
      .name = "clip",
      .doc = "Holds each element between two limits.",
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.ClipAttrs",
      .attrs = {{"a_min", AttrKind::Float, kRequired, "The least value of the result."},
                {"a_max", AttrKind::Float, kRequired, "The greatest value of the result."}},
      .fusion = Fusion::Elementwise,
      .relate = relateSameTensor,
      .lower = lowerClip,
  });
}

}  // namespace baton::ops
