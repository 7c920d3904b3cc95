#include "core/ops/qnn/tflite_rounding.h"

namespace baton::ops {
namespace {

/// An element less its zero point, and its scale in float64.
struct Term {
  Scalar steps;
  Scalar scale;

  static Term of(const Index& args, size_t data, size_t scale) {
    return {cast(kInt32, args[data]) - args[scale + 1], cast(kFloat64, args[scale])};
  }
};

Scalar sum(Opcode combiner, const Term& a, const Term& b, const Scalar& scale, DType dtype) {
  // The operands meet at a finer scale, with as many more bits as an int32 has room for.
  const int extraBits = dtype.bits == 8 ? 20 : 15;
  const Scalar common = max(a.scale, b.scale) * 2.0;
  const auto refined = [&](const Term& term) {
    return fixed::scaled(term.steps << extraBits, FixedPoint::of(term.scale / common));
  };
  return fixed::scaled(binary(combiner, refined(a), refined(b)),
                       FixedPoint::of(common / (scale * static_cast<double>(1 << extraBits))));
}

Scalar leaky(const Term& x, double alpha, const Scalar& scale) {
  const Scalar sloped =
      fixed::scaled(x.steps, FixedPoint::of(x.scale * std::abs(roundTo(kFloat32, alpha)) / scale));
  return select(x.steps < 0, alpha < 0 ? -sloped : sloped,
                fixed::scaled(x.steps, FixedPoint::of(x.scale / scale)));
}

/// In int16 throughout: `x` at the result's scale, times a gate that rises from 0 at -3 to 1 at 3.
Scalar hardSwish(const Term& x, const Scalar& scale) {
  constexpr int kExtraBits = 7;
  const auto narrow = [](const FixedPoint& factor) {
    return saturate(kInt16, (cast(kInt64, factor.multiplier) + (1 << 15)) >> 16);
  };
  const Scalar fine = cast(kInt16, x.steps << kExtraBits), fineScale = x.scale * (1.0 / (1 << kExtraBits));
  const FixedPoint toResult = FixedPoint::of(fineScale / scale),
                   toGate = FixedPoint::of(fineScale / (3.0 / 32768));
  // The last doubling follows the product, so that only values that are truly out of range saturate.
  Scalar gate = fixed::product(fixed::shiftedLeft(fine, clamp(toGate.shift - 1, 0, 15)), narrow(toGate));
  gate = fixed::shiftedLeft(gate, clamp(toGate.shift, 0, 1));
  const Scalar share =
      (fixed::shiftedRight(cast(kInt32, gate), clamp(-toGate.shift, 0, 31)) + (1 << 15)) >> 1;
  const Scalar gated = share * cast(kInt32, fixed::product(fine, narrow(toResult))) / (1 << 15);
  return fixed::shiftedRight(gated << clamp(toResult.shift, 0, 15), clamp(-toResult.shift, 0, 31));
}

Scalar stepsOf(const AttrReader& call, const Index& args, const Scalar& scale) {
  const std::string_view name = call.op().name;
  if (name == "qnn.leaky_relu") return leaky(Term::of(args, 0, 1), call.real("alpha"), scale);
  if (name == "qnn.hardswish") return hardSwish(Term::of(args, 0, 1), scale);
  const Term a = Term::of(args, 0, 2), b = Term::of(args, 1, 4);
  if (name == "qnn.mul") return fixed::scaled(a.steps * b.steps, FixedPoint::of(a.scale * b.scale / scale));
  return sum(name == "qnn.add" ? Opcode::Add : Opcode::Sub, a, b, scale, args[0].dtype());
}

}  // namespace

AttrSpec tfliteRoundingSpec() {
  return {"rounding",
          AttrKind::String,
          "None",
          "With `TFLITE`, which TVM lacks, it computes as TensorFlow Lite's reference kernel does.",
          {"None", kTfliteRounding}};
}

bool roundsAsTflite(const AttrReader& call) {
  return call.op().findAttr("rounding") && call.text("rounding") == kTfliteRounding;
}

Scalar tfliteElement(const AttrReader& call, const Index& args) {
  return saturate(args[0].dtype(), stepsOf(call, args, cast(kFloat64, args[args.size() - 2])) + args.back());
}

Scalar centredSum(const Scalar& q, const Scalar& zero) {
  const DType dtype = q.dtype() == kInt64 ? kInt64 : kInt32;
  return zero.is(0) ? cast(dtype, q) : cast(dtype, q) - cast(dtype, zero);
}

Scalar roundedAverage(const Scalar& doubled) { return fixed::shiftedRight(doubled, 1); }

TfliteSoftmax::TfliteSoftmax(const Scalar& scale, double beta) {
  const double one = 1 << (31 - kExponentIntegerBits);
  factor_ = FixedPoint::of(min(cast(kFloat64, scale) * roundTo(kFloat32, beta) * one, double{INT32_MAX}));
}

Scalar TfliteSoftmax::exponent(const Scalar& shifted) const { return fixed::scaled(shifted, factor_); }

Scalar TfliteSoftmax::counts(const Scalar& shifted) const {
  const Scalar mostSteps =
      Scalar::ofInteger(kInt32, ((1 << kExponentIntegerBits) - 1) << (31 - kExponentIntegerBits));
  return shifted >= -(mostSteps >> max(factor_.shift, 0));
}

Scalar TfliteSoftmax::power(const Scalar& shifted) const {
  return select(counts(shifted), fixed::expOfNegative(exponent(shifted), kExponentIntegerBits), 0);
}

Scalar TfliteSoftmax::term(const Scalar& power) { return fixed::shiftedRight(power, kTotalIntegerBits); }

FixedPoint TfliteSoftmax::inverse(const Scalar& total) { return fixed::reciprocal(total, kTotalIntegerBits); }

Scalar TfliteSoftmax::share(const Scalar& power, const FixedPoint& inverse, int bits) {
  // A long row may need a shift by more than an int32 has.
  const Scalar part = cast(kInt64, fixed::product(power, inverse.multiplier));
  return cast(kInt32, fixed::shiftedRight(part, 31 - bits - inverse.shift));
}

}  // namespace baton::ops
