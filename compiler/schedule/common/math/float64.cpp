#include "compiler/schedule/common/math/float64.h"

#include <limits>

#include "compiler/schedule/common/math/signs.h"

namespace baton::schedule::float64 {
namespace {

using loop::Opcode;
using std::numbers::ln2;
using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kFractionBits = 52, kBias = 1023;
/// What `ln2` lacks of the true value.
constexpr double kLn2Rest = 0x1.abc9e3b39803fp-56;
/// 2 / pi is the sum of these.
constexpr double kTwoOverPi[] = {0x1.45f306dc9c883p-1, -0x1.6b01ec5417056p-55, -0x1.6447e493ad4cep-109,
                                 0x1.e21c820ff28b2p-163};

Scalar nearest(const Scalar& x) { return unary(Opcode::RoundEven, x); }

/// The first terms of a power series that starts with 1, where `ratio(n)` takes coefficient n - 1 to n.
Scalar series(const Scalar& x, int terms, FunctionRef<double(double)> ratio) {
  std::vector<double> coefficients = {1};
  for (int n = 1; n < terms; ++n) coefficients.push_back(coefficients.back() * ratio(n));
  Scalar sum = Scalar::ofReal(x.dtype(), coefficients.back());
  for (int n = terms - 2; n >= 0; --n) sum = fma(sum, x, coefficients[n]);
  return sum;
}

/// 1 + x / 3 + x^2 / 5 + ..., for |x| up to 0.04.
Scalar oddReciprocals(const Scalar& x) {
  return series(x, 12, [](double n) { return (2 * n - 1) / (2 * n + 1); });
}

}  // namespace

Scalar smallExpm1(const Scalar& x) {
  return x * series(x, x.dtype().bits == 64 ? 13 : 7, [](double n) { return 1 / (n + 1); });
}

Scalar exponential(const Scalar& argument) {
  const Scalar x = clamp(argument, -800.0, 800.0), k = nearest(x * std::numbers::log2e);
  const Scalar reduced = fma(k, -kLn2Rest, fma(k, -ln2, x));
  // Two factors reach the infinite and subnormal results that one power of two cannot.
  const Scalar power = cast(kInt64, cast(kInt32, k)), half = power >> 1;
  const auto twoTo = [](const Scalar& n) { return bitcast(kFloat64, (n + kBias) << kFractionBits); };
  return (smallExpm1(reduced) + 1.0) * twoTo(half) * twoTo(power - half);
}

Scalar logarithm(const Scalar& x, double perOctave, double perUnit) {
  const Scalar isTiny = x < 0x1p-1000;
  const Scalar bits = bitcast(kInt64, select(isTiny, x * 0x1p100, x));
  const Scalar exponent = (bits - loop::bitcast(kInt64, std::numbers::sqrt2 / 2)) >> kFractionBits;
  const Scalar fraction = bitcast(kFloat64, bits - (exponent << kFractionBits));
  const Scalar s = (fraction - 1.0) / (fraction + 1.0);
  const Scalar octaves = cast(kFloat64, cast(kInt32, exponent)) - select(isTiny, 100.0, 0.0);
  const Scalar result = fma(octaves, perOctave, s * oddReciprocals(s * s) * (2 * perUnit));
  return select(x > 0.0, select(x == kInfinity, x, result), select(x == 0.0, -kInfinity, kNan));
}

Scalar sine(const Scalar& x, int quarters) {
  Scalar quadrant = 1.0 * quarters, rest = 0.0;
  const auto add = [&](const Scalar& term) {
    const Scalar sum = rest + (term - nearest(term * 0.25) * 4.0);
    quadrant = quadrant + nearest(sum);
    rest = sum - nearest(sum);
  };
  for (const double part : kTwoOverPi) {
    const Scalar product = x * part;
    add(product);
    add(fma(x, part, -product));
  }
  const Scalar angle = rest * (pi / 2), square = angle * angle, whole = cast(kInt32, quadrant);
  const Scalar odd = angle * series(square, 9, [](double n) { return -1 / (2 * n * (2 * n + 1)); });
  const Scalar even = series(square, 10, [](double n) { return -1 / (2 * n * (2 * n - 1)); });
  const Scalar magnitude = select(whole & 1, even, odd);
  return select(whole & 2, -magnitude, magnitude);
}

Scalar arctangent(const Scalar& x) {
  const Scalar isSteep = abs(x) > 1.0;
  Scalar t = select(isSteep, 1.0 / abs(x), abs(x));
  for (int halvings = 0; halvings < 2; ++halvings) t = t / (sqrt(fma(t, t, 1.0)) + 1.0);
  const Scalar angle = t * oddReciprocals(-t * t) * 4.0;
  return withSignOf(x, select(isSteep, pi / 2 - angle, angle));
}

/// By the series with only positive terms, which loses nothing to cancellation.
Scalar errorFunction(const Scalar& argument) {
  const Scalar x = clamp(argument, -6.0, 6.0), square = x * x;
  const Scalar sum = series(square, 105, [](double n) { return 2 / (2 * n + 1); });
  const Scalar result = x * sum * exponential(-square) * (2 * std::numbers::inv_sqrtpi);
  return select(abs(x) == 6.0, withSignOf(x, 1.0), clamp(result, -1.0, 1.0));
}

Scalar power(const Scalar& x, const Scalar& y, bool isExact) {
  constexpr int kPowerBits = 6;
  const Scalar isWhole = nearest(y) == y, count = cast(kInt64, abs(y));
  Scalar product = 1.0, square = abs(x);
  for (int bit = 0; bit < kPowerBits; ++bit, square = square * square)
    product = select(count & (1 << bit), product * square, product);
  const Scalar magnitude =
      select(isExact ? isWhole && abs(y) < (1 << kPowerBits) : false, select(y < 0.0, 1.0 / product, product),
             exponential(y * logarithm(abs(x))));
  const Scalar isOdd = isWhole && nearest(y * 0.5) != y * 0.5;
  const Scalar result = select(x < 0.0 && x > -kInfinity && !isWhole, kNan, magnitude);
  return select(x == 1.0 || y == 0.0 || (x == -1.0 && abs(y) == kInfinity), 1.0,
                select(isOdd && hasSign(x), -result, result));
}

Scalar remainderOf(const Scalar& a, const Scalar& b) {
  // Each round is exact, and takes up to 52 bits off the quotient.
  constexpr int kRounds = 6;
  const Scalar divisor = abs(b);
  Scalar rest = abs(a);
  for (int round = 0; round < kRounds; ++round)
    rest = fma(-unary(Opcode::Trunc, rest / divisor), divisor, rest);
  return select(abs(a) < divisor, a, withSignOf(a, select(rest < 0.0, rest + divisor, rest)));
}

}  // namespace baton::schedule::float64
