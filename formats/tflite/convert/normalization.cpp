// Softmax, and the other functions that weigh an element against its row.
#include <cmath>
#include <numbers>

#include "formats/tflite/convert/lookups.h"

namespace baton::tflite {
namespace {

using ops::TfliteSoftmax;

Value overRows(const char* reduction, Value x) { return reduced(reduction, x, {x.axis(-1)}); }

/// Each element less its row's maximum, in int32.
Value belowMaximum(Value x) {
  const Value wide = converted(x, kInt32);
  return wide - overRows("max", wide);
}

/// The exponential and the reciprocal both come from tables.
Value softmaxOfInt16(const Layer& layer, const Input& x, float beta) {
  // The first table covers [-10, 0], the second [0, 1], and the results of both [-1, 1].
  constexpr double kSteps = 65535, kLargestGap = 10;
  const Range<double> results{2 / kSteps};
  const Value powers = layer.table(interpolationTable<double>({kLargestGap / kSteps, INT16_MAX}, results,
                                                              [](double gap) { return std::exp(gap); }),
                                   "powers");
  const Value inverses = layer.table(interpolationTable<double>({1 / kSteps, INT16_MIN}, results,
                                                                [](double rest) { return 1 / (1 + rest); }),
                                     "inverses");
  const auto held = [](const Scalar& value) { return clamp(value, INT16_MIN, INT16_MAX); };
  const Value power =
      interpolated(powers, applied({belowMaximum(x.value)}, [&](const Index& at) {
                     return held(scaledBy(at[0], x.scale() * beta / (kLargestGap / kSteps)) + INT16_MAX);
                   }));
  const Value total = overRows("sum", power);
  const Value zeros = applied({total}, [](const Index& at) { return fixed::leadingZeros(at[0]); });
  // The total is brought into [1, 2), with 16 bits after the point.
  const Value inverse =
      interpolated(inverses, applied({total, zeros}, [&](const Index& at) {
                     return held(cast(kInt32, fixed::shiftedRight(cast(kInt64, at[0]) << (at[1] - 1), 14)) -
                                 (1 << 16) + INT16_MIN);
                   }));
  return applied({power, inverse, zeros}, [](const Index& at) {
    return cast(kInt16, clamp(fixed::shiftedRight(at[0] * at[1], 31 - at[2]), 0, INT16_MAX));
  });
}

Value convertSoftmax(const Layer& layer) {
  const Input x = layer.input(0);
  const auto beta = layer.options.number<float>(0);
  if (!x.isQuantized()) return call("nn.softmax", {x.value * beta}, {{"axis", -1}});
  if (x.dtype == kInt16) return softmaxOfInt16(layer, x, beta);
  // The kernel fills the result's type from 0 to 1, whatever the file says of its scale.
  const Encoding stated = layer.output();
  const Encoding result = Encoding::of(stated.dtype, std::ldexp(1.0F, -stated.dtype.bits), stated.lowest());
  Attrs attrs = tfliteRounding();
  if (beta != 1) attrs = attrs.with("beta", AttrValue(beta, kFloat32));
  if (result.dtype != x.dtype) attrs = attrs.with("out_dtype", result.dtype);
  return qnnCall(layer, "qnn.softmax", {x}, result, attrs);
}

/// The logarithm of a softmax's total, with as many integer bits as its exponents have. The total is split
/// into a power of two and a factor near the fourth root of 1/2, where a quotient of two cubics is accurate.
Scalar logOfTotal(const Scalar& total) {
  using fixed::product;
  using fixed::shiftedLeft;
  constexpr int kIntegerBits = TfliteSoftmax::kExponentIntegerBits + 1;
  const auto fraction = [](double value) { return fixed::constant(kInt32, value); };
  const auto exponent = [](const Scalar& zeros, double offset) {
    return shiftedLeft(TfliteSoftmax::kTotalIntegerBits - zeros, 31 - kIntegerBits) +
           fixed::constant(kInt32, offset, kIntegerBits);
  };
  const double fourthRoot = std::sqrt(std::sqrt(2.0));
  const Scalar halfRoot = fraction(std::sqrt(0.5)), centre = fraction(1 / fourthRoot);
  const Scalar zeros = fixed::leadingZeros(total),
               otherZeros = fixed::leadingZeros(product(total, halfRoot)) - 1;
  const Scalar factor =
      min(shiftedLeft(product(shiftedLeft(total, zeros - 1), halfRoot), 1), shiftedLeft(total, otherZeros));
  const Scalar twos = max(exponent(zeros, 0.25), exponent(otherZeros, -0.25));
  const Scalar middle = cast(kInt32, (cast(kInt64, factor) + centre + 1) >> 1), gap = (factor - centre) * 2;
  const Scalar square = product(gap, gap);
  const Scalar numerator =
      product(gap, factor) + product(product(gap, square), fraction(11.0 / 240 * fourthRoot));
  const Scalar denominatorLessOne = product(middle, fraction(2 / fourthRoot - fourthRoot) + gap +
                                                        product(fraction(fourthRoot / 20), square)) +
                                    product(fraction(fourthRoot / 4), gap);
  const Scalar rest =
      product(fixed::shiftedRight(numerator, kIntegerBits), fixed::reciprocalOfOnePlus(denominatorLessOne));
  return shiftedLeft(product(twos, fraction(std::numbers::ln2)) + rest, 1);
}

/// A quantised result runs from -16 to 0.
Value convertLogSoftmax(const Layer& layer) {
  const Input x = layer.input(0);
  if (!x.isQuantized()) return call("nn.log_softmax", {x.value}, {{"axis", -1}});
  if (x.dtype.bits != 8) throw Refusal("it is not supported for quantised {}", x.dtype);
  const TfliteSoftmax softmax(Scalar::ofReal(kFloat32, x.scale()), 1);
  const Value shifted = belowMaximum(x.value);
  const Value terms =
      applied({shifted}, [&](const Index& at) { return TfliteSoftmax::term(softmax.power(at[0])); });
  const Value logarithm =
      applied({overRows("sum", terms)}, [](const Index& at) { return logOfTotal(at[0]); });
  return applied({shifted, logarithm}, [&](const Index& at) {
    constexpr int kResultFractionBits = 4, kFractionBits = 31 - TfliteSoftmax::kExponentIntegerBits;
    const Scalar exact = cast(kInt64, softmax.exponent(at[0])) - at[1];
    const Scalar steps = cast(kInt32, fixed::shiftedRight(exact, kFractionBits - kResultFractionBits));
    return saturate(x.dtype, select(softmax.counts(at[0]), steps + x.highest(), x.lowest()));
  });
}

Value convertL2Normalization(const Layer& layer) {
  const Input x = layer.input(0);
  if (!x.isQuantized()) return x.value / maximum(sqrt(overRows("sum", x.value * x.value)), 1e-6);
  if (x.dtype.bits != 8) throw Refusal("it is not supported for quantised {}", x.dtype);
  const Value steps = converted(x.value, kInt32) - x.zero();
  // The result runs from -1 to 1.
  return applied({steps, overRows("sum", steps * steps)}, [&](const Index& at) {
    const FixedPoint root = fixed::reciprocalRoot(at[1]);
    if (x.dtype == kUInt8) return saturate(kUInt8, fixed::scaled(at[0] << 7, root) + 128);
    return saturate(kInt8, fixed::scaled(at[0], {root.multiplier, root.shift + 7}));
  });
}

Value convertLocalResponse(const Layer& layer) {
  enum : uint8_t { kRadius, kBias, kAlpha, kBeta };
  const int64_t size = 2 * layer.options.integer(kRadius) + 1;
  const auto real = [&](int field) { return double{layer.options.number<float>(field)}; };
  // Relay's `alpha` weighs the mean of the squares, and not their sum.
  return call("nn.lrn", {ofRank(unquantized(layer.input(0)), 4)},
              {{"size", size},
               {"axis", 3},
               {"bias", real(kBias)},
               {"alpha", real(kAlpha) * static_cast<double>(size)},
               {"beta", real(kBeta)}});
}

}  // namespace

void addNormalization(Converters& all) {
  all["L2_NORMALIZATION"] = convertL2Normalization;
  all["LOCAL_RESPONSE_NORMALIZATION"] = convertLocalResponse;
  all["LOG_SOFTMAX"] = convertLogSoftmax;
  all["SOFTMAX"] = convertSoftmax;
}

}  // namespace baton::tflite
