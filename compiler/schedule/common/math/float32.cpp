#include "compiler/schedule/common/math/float32.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/schedule/common/math/signs.h"

namespace baton::schedule::float32 {
namespace {

// All coefficients are minimax fits of the relative error, lowest power first.
Scalar polynomial(const Scalar& x, std::initializer_list<double> coefficients) {
  auto coefficient = std::rbegin(coefficients);
  Scalar result = Scalar::ofReal(x.dtype(), *coefficient++);
  while (coefficient != std::rend(coefficients)) result = fma(result, x, *coefficient++);
  return result;
}

/// ln 2 in two parts, the first of which has so few bits that its products with exponents are exact.
constexpr double kLn2High = 0.693359375, kLn2Low = std::numbers::ln2 - kLn2High;

/// Adding this rounds to a whole number, which its low bits then hold.
constexpr double kShifter = 0x1.8p23;
/// Beyond these, the exponential is 0 or infinite.
constexpr double kLeastExponent = -104, kGreatestExponent = 89;

/// e^x as `near` times 2 to a whole power, which `shifted` holds with the shifter added.
struct Exponential {
  Scalar near, shifted;

  explicit Exponential(const Scalar& x) : shifted(fma(x, std::numbers::log2e, kShifter)) {
    const Scalar r = fma(power(), -kLn2Low, fma(power(), -kLn2High, x));
    near = polynomial(r, {1, 1, 0.499999996, 0.166665772, 0.0416668536, 0.00836316241, 0.00139012943});
  }

  Scalar power() const { return shifted - kShifter; }
};

/// For a result that is a normal float.
Scalar moderateExponential(const Scalar& x) {
  const Exponential parts(x);
  return bitcast(kFloat32, bitcast(kInt32, parts.near) + (bitcast(kInt32, parts.shifted) << 23));
}

/// An odd function that levels off at 1, as `x P(x^2) / Q(x^2)` up to `limit`, where it rounds to 1.
Scalar sigmoidal(const Scalar& value, double limit, std::initializer_list<double> p,
                 std::initializer_list<double> q) {
  const Scalar x = clamp(value, -limit, limit), z = x * x;
  return clamp(x * polynomial(z, p) / polynomial(z, q), -1.0, 1.0);
}

/// The value of `count` bits of 2 / pi, after the first `skipped`.
double partOfTwoOverPi(int skipped, int count) {
  constexpr uint64_t kWords[] = {0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
                                 0xfe5163abdebbc561};
  double part = 0;
  for (int bit = skipped; bit < skipped + count; ++bit)
    part += std::ldexp(static_cast<double>(kWords[bit / 64] >> (63 - bit % 64) & 1), -1 - bit);
  return part;
}

/// The same bits, less those at the front whose product with x is a whole number of turns.
Scalar partOfTwoOverPi(const Scalar& x, int skipped, int count) {
  Scalar part = partOfTwoOverPi(skipped, count);
  // From 2^e on, x is a multiple of 2^(e - 23). Every product stays below 2^51.
  for (const int exponent : {50, 76, 102})
    part = select(abs(x) >= std::ldexp(1.0, exponent), partOfTwoOverPi(exponent - 25 + skipped, count), part);
  return part;
}

}  // namespace

Scalar exponential(const Scalar& x) {
  const Exponential parts(clamp(x, kLeastExponent, kGreatestExponent));
  // Two factors reach the subnormal values and infinity, which one exponent field cannot.
  const Scalar biased = bitcast(kInt32, parts.shifted) - (0x4B400000 - 2 * 127), half = biased >> 1;
  return parts.near * bitcast(kFloat32, half << 23) * bitcast(kFloat32, (biased - half) << 23);
}

Scalar exponentialWithAvx512(const Scalar& x) {
  constexpr int kAllLanes = -1, kCurrentRounding = 4;
  const Exponential parts(clamp(x, kLeastExponent, kGreatestExponent));
  return loop::intrinsic("llvm.x86.avx512.mask.scalef.ps.512", x.dtype(),
                         {parts.near, parts.power(), parts.near, Scalar::ofInteger(kInt16, kAllLanes),
                          Scalar::ofInteger(kInt32, kCurrentRounding)});
}

Scalar logarithm(const Scalar& x) {
  constexpr int32_t kSqrtHalfBits = 0x3F3504F3;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Scalar isSubnormal = x < 0x1p-126;
  const Scalar bits = bitcast(kInt32, select(isSubnormal, x * 0x1p23, x)) - kSqrtHalfBits;
  const Scalar exponent = cast(kFloat32, bits >> 23) - select(isSubnormal, Scalar::ofReal(kFloat32, 23), 0.0);
  const Scalar f = bitcast(kFloat32, (bits & 0x7FFFFF) + kSqrtHalfBits) - 1.0;
  // log(1 + f) is 2 atanh(s), and 2s is f - s f.
  const Scalar s = f / (f + 2.0), z = s * s;
  const Scalar near = fma(s, fma(z, polynomial(z, {0.666666841, 0.399888965, 0.295770394}), -f), f);
  const Scalar regular = fma(exponent, kLn2High, fma(exponent, kLn2Low, near));
  const Scalar special =
      select(x == 0.0, -kInfinity, select(x < 0.0, std::numeric_limits<double>::quiet_NaN(), x));
  return select(x > 0.0 && x < kInfinity, regular, special);
}

Scalar sine(const Scalar& x, int quarters) {
  constexpr double kWideShifter = 0x1.8p52;
  // The first two products are exact in float64, so even the largest angle keeps all its digits.
  const auto product = [&](int skipped, int count) {
    return cast(kFloat64, x) * partOfTwoOverPi(x, skipped, count);
  };
  const Scalar high = product(0, 29), nearHigh = high + kWideShifter;
  const Scalar middle = high - (nearHigh - kWideShifter) + product(29, 28), nearest = middle + nearHigh;
  const Scalar rest = middle - (nearest - nearHigh) + product(57, 52);
  const Scalar angle = cast(kFloat32, rest * (std::numbers::pi / 2)), z = angle * angle;
  const Scalar quadrant = cast(kInt32, bitcast(kInt64, nearest)) + quarters;
  const Scalar magnitude =
      select(quadrant & 1, polynomial(z, {1, -0.499999996, 0.0416666063, -0.00138862586, 2.4345469e-05}),
             angle * polynomial(z, {1, -0.16666651, 0.0083319395, -0.000194859765}));
  return select(quadrant & 2, -magnitude, magnitude);
}

Scalar arctangent(const Scalar& x) {
  const Scalar isSteep = abs(x) > 1.0, t = select(isSteep, 1.0 / abs(x), abs(x)), z = t * t;
  const Scalar angle = fma(t * z,
                           polynomial(z, {-0.333331527, 0.199937728, -0.142110552, 0.106660043, -0.075522136,
                                          0.0432118528, -0.0163679232, 0.00292069104}),
                           t);
  return withSignOf(x, select(isSteep, std::numbers::pi / 2 - angle, angle));
}

Scalar hyperbolicTangent(const Scalar& x) {
  return sigmoidal(x, 9.5, {1, 0.133797191, 0.00349403592, 2.05835015e-05, 1.33190957e-08},
                   {1, 0.467130344, 0.0258710785, 0.000328309497, 7.76203008e-07});
}

Scalar roughErrorFunction(const Scalar& x) {
  return sigmoidal(x, 4.2,
                   {1.12837915, 0.190407049, 0.0527488027, 0.00376564262, 0.000284883414, 2.05008422e-06},
                   {1, 0.502076594, 0.114109355, 0.0149692679, 0.00116254194, 3.80917195e-05});
}

Scalar errorFunction(const Scalar& x) {
  const Scalar t = min(abs(x), 4.0);
  const Scalar small = fma(x,
                           polynomial(x * x, {0.12837915, -0.376124965, 0.112818461, -0.0267677229,
                                              0.0049948335, -0.000599941818}),
                           x);
  const Scalar large =
      1.0 - moderateExponential(t * polynomial(t, {-1.12865216, -0.635135922, -0.10626313, 0.0237853337,
                                                   -0.00365375771, 0.000325651132, -1.15221327e-05}));
  return select(t > 0.92, select(x < 0.0, -large, large), small);
}

}  // namespace baton::schedule::float32
