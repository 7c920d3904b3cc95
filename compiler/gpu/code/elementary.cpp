#include "compiler/gpu/code/elementary.h"

#include <limits>
#include <numbers>

#include "compiler/gpu/primitives.h"
#include "core/support/error.h"

namespace baton::gpu {
namespace {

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
Scalar hasSign(const Scalar& x) { return bitcast(kInt64, x) < 0; }
Scalar withSignOf(const Scalar& x, const Scalar& magnitude) {
  return select(hasSign(x), -magnitude, magnitude);
}

/// The first terms of a power series that starts with 1, where `ratio(n)` takes coefficient n - 1 to n.
Scalar series(const Scalar& x, int terms, FunctionRef<double(double)> ratio) {
  std::vector<double> coefficients = {1};
  for (int n = 1; n < terms; ++n) coefficients.push_back(coefficients.back() * ratio(n));
  Scalar sum = coefficients.back();
  for (int n = terms - 2; n >= 0; --n) sum = fma(sum, x, coefficients[n]);
  return sum;
}

/// 1 + x / 3 + x^2 / 5 + ..., for |x| up to 0.04.
Scalar oddReciprocals(const Scalar& x) {
  return series(x, 12, [](double n) { return (2 * n - 1) / (2 * n + 1); });
}

/// For |x| up to 0.35.
Scalar smallExpm1(const Scalar& x) {
  return x * series(x, 13, [](double n) { return 1 / (n + 1); });
}

Scalar exponential(const Scalar& argument) {
  const Scalar x = clamp(argument, -800.0, 800.0), k = nearest(x / ln2);
  const Scalar reduced = fma(k, -kLn2Rest, fma(k, -ln2, x));
  // Two factors reach the infinite and subnormal results that one power of two cannot.
  const Scalar power = cast(kInt64, k), half = power >> 1;
  const auto twoTo = [](const Scalar& n) { return bitcast(kFloat64, (n + kBias) << kFractionBits); };
  return (smallExpm1(reduced) + 1.0) * twoTo(half) * twoTo(power - half);
}

Scalar expMinusOne(const Scalar& x) { return select(abs(x) < 0.35, smallExpm1(x), exponential(x) - 1.0); }

/// `perOctave` and `perUnit` are the logarithms of 2 and e in the base that is wanted.
Scalar logarithm(const Scalar& x, double perOctave = ln2, double perUnit = 1) {
  const Scalar isTiny = x < 0x1p-1000;
  const Scalar bits = bitcast(kInt64, select(isTiny, x * 0x1p100, x));
  const Scalar exponent = (bits - loop::bitcast(kInt64, std::numbers::sqrt2 / 2)) >> kFractionBits;
  const Scalar fraction = bitcast(kFloat64, bits - (exponent << kFractionBits));
  const Scalar s = (fraction - 1.0) / (fraction + 1.0);
  const Scalar octaves = cast(kFloat64, exponent) - select(isTiny, 100.0, 0.0);
  const Scalar result = fma(octaves, perOctave, s * oddReciprocals(s * s) * (2 * perUnit));
  return select(x > 0.0, select(x == kInfinity, x, result), select(x == 0.0, -kInfinity, kNan));
}

Scalar logOfOnePlus(const Scalar& x) {
  const Scalar sum = x + 1.0;
  return select(sum == 1.0 || x == kInfinity, x, logarithm(sum) * (x / (sum - 1.0)));
}

/// The sine of x plus a number of quarter turns.
Scalar sine(const Scalar& x, double quarters) {
  Scalar quadrant = quarters, rest = 0.0;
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

/// Half of e^|x|, which is finite a little longer than e^|x| is.
Scalar halfExponential(const Scalar& x) {
  const Scalar root = exponential(abs(x) * 0.5);
  return root * 0.5 * root;
}

Scalar hyperbolic(Opcode op, const Scalar& x) {
  if (op == Opcode::Cosh) return halfExponential(x) + 0.25 / halfExponential(x);
  const Scalar e = expMinusOne(min(abs(x), 20.0) * (op == Opcode::Tanh ? 2.0 : 1.0));
  if (op == Opcode::Tanh) return withSignOf(x, e / (e + 2.0));
  return withSignOf(x, select(abs(x) > 20.0, halfExponential(x), (e + e / (e + 1.0)) * 0.5));
}

Scalar inverseHyperbolic(Opcode op, const Scalar& x) {
  const Scalar a = abs(x);
  if (op == Opcode::Atanh) return withSignOf(x, logOfOnePlus(a * 2.0 / (1.0 - a)) * 0.5);
  const Scalar excess =
      op == Opcode::Asinh ? a + a * a / (sqrt(fma(a, a, 1.0)) + 1.0) : a - 1.0 + sqrt((a - 1.0) * (a + 1.0));
  const Scalar isHuge = a > 1e9;
  const Scalar result = logOfOnePlus(select(isHuge, a - 1.0, excess)) + select(isHuge, ln2, 0.0);
  return op == Opcode::Asinh ? withSignOf(x, result) : select(x < 1.0, kNan, result);
}

/// By the series with only positive terms, which loses nothing to cancellation.
Scalar errorFunction(const Scalar& argument) {
  const Scalar x = clamp(argument, -6.0, 6.0), square = x * x;
  const Scalar sum = series(square, 105, [](double n) { return 2 / (2 * n + 1); });
  const Scalar result = x * sum * exponential(-square) * (2 * std::numbers::inv_sqrtpi);
  return select(abs(x) == 6.0, withSignOf(x, 1.0), clamp(result, -1.0, 1.0));
}

Scalar power(const Scalar& x, const Scalar& y) {
  // Small whole powers are multiplied out, so that those of integers are exact.
  constexpr int kPowerBits = 6;
  const Scalar isWhole = nearest(y) == y, count = cast(kInt64, abs(y));
  Scalar product = 1.0, square = abs(x);
  for (int bit = 0; bit < kPowerBits; ++bit, square = square * square)
    product = select(count & (1 << bit), product * square, product);
  const Scalar magnitude =
      select(isWhole && abs(y) < (1 << kPowerBits), select(y < 0.0, 1.0 / product, product),
             exponential(y * logarithm(abs(x))));
  const Scalar isOdd = isWhole && nearest(y * 0.5) != y * 0.5;
  const Scalar result = select(x < 0.0 && x > -kInfinity && !isWhole, kNan, magnitude);
  return select(x == 1.0 || (x == -1.0 && abs(y) == kInfinity), 1.0,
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

}  // namespace

Scalar elementaryFunction(Opcode op, const Scalar& a, const Scalar& b) {
  switch (op) {
    case Opcode::Pow:
      return power(a, b);
    case Opcode::Rem:
      return remainderOf(a, b);
    case Opcode::Exp:
      return exponential(a);
    case Opcode::Log:
      return logarithm(a);
    case Opcode::Log2:
      return logarithm(a, 1, std::numbers::log2e);
    case Opcode::Log10:
      return logarithm(a, ln2 * std::numbers::log10e, std::numbers::log10e);
    case Opcode::Erf:
      return errorFunction(a);
    case Opcode::Sin:
      return sine(a, 0);
    case Opcode::Cos:
      return sine(a, 1);
    case Opcode::Tan:
      return sine(a, 0) / sine(a, 1);
    case Opcode::Asin:
      return arctangent(a / sqrt((1.0 - a) * (1.0 + a)));
    case Opcode::Acos:
      return arctangent(sqrt((1.0 - a) / (1.0 + a))) * 2.0;
    case Opcode::Atan:
      return arctangent(a);
    default:
      BATON_CHECK(op >= Opcode::Sinh, "the operation is one of libm's");
      return op <= Opcode::Tanh ? hyperbolic(op, a) : inverseHyperbolic(op, a);
  }
}

}  // namespace baton::gpu
