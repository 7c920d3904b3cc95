#include "compiler/schedule/vector_math.h"

#include <limits>
#include <numbers>

#include "core/loop/arithmetic.h"
#include "core/loop/walk.h"

namespace baton::schedule {
namespace {

using loop::Opcode;
using loop::Scalar;

// All coefficients are minimax fits of the relative error, lowest power first.
Scalar polynomial(const Scalar& x, std::initializer_list<double> coefficients) {
  auto coefficient = std::rbegin(coefficients);
  Scalar result = Scalar::ofReal(x.dtype(), *coefficient++);
  while (coefficient != std::rend(coefficients)) result = fma(result, x, *coefficient++);
  return result;
}

/// ln 2 in two parts, the first of which has so few bits that its products with exponents are exact.
constexpr double kLn2High = 0.693359375, kLn2Low = std::numbers::ln2 - kLn2High;

/// `isModerate` promises that the result is a normal float.
Scalar expOf(const Scalar& value, bool isModerate = false) {
  constexpr double kShifter = 0x1.8p23;
  const Scalar x = isModerate ? value : clamp(value, -104.0, 89.0);
  // Adding the shifter rounds to a whole number, which its low bits then hold.
  const Scalar shifted = fma(x, std::numbers::log2e, kShifter), n = shifted - kShifter;
  const Scalar r = fma(n, -kLn2Low, fma(n, -kLn2High, x));
  const Scalar near =
      polynomial(r, {1, 1, 0.499999996, 0.166665772, 0.0416668536, 0.00836316241, 0.00139012943});
  if (isModerate) return bitcast(kFloat32, bitcast(kInt32, near) + (bitcast(kInt32, shifted) << 23));
  // Two factors reach the subnormal values and infinity, which one exponent field cannot.
  const Scalar biased = bitcast(kInt32, shifted) - (0x4B400000 - 2 * 127), half = biased >> 1;
  return near * bitcast(kFloat32, half << 23) * bitcast(kFloat32, (biased - half) << 23);
}

Scalar logOf(const Scalar& x) {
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

/// An odd function that levels off at 1, as `x P(x^2) / Q(x^2)` up to `limit`, where it rounds to 1.
Scalar sigmoidal(const Scalar& value, double limit, std::initializer_list<double> p,
                 std::initializer_list<double> q) {
  const Scalar x = clamp(value, -limit, limit), z = x * x;
  return clamp(x * polynomial(z, p) / polynomial(z, q), -1.0, 1.0);
}

Scalar tanhOf(const Scalar& x) {
  return sigmoidal(x, 9.5, {1, 0.133797191, 0.00349403592, 2.05835015e-05, 1.33190957e-08},
                   {1, 0.467130344, 0.0258710785, 0.000328309497, 7.76203008e-07});
}

Scalar erfOf(const Scalar& x) {
  return sigmoidal(x, 4.2,
                   {1.12837915, 0.190407049, 0.0527488027, 0.00376564262, 0.000284883414, 2.05008422e-06},
                   {1, 0.502076594, 0.114109355, 0.0149692679, 0.00116254194, 3.80917195e-05});
}

/// Right to the last place near -1, where GELU's `1 + erf` cancels all the others.
Scalar carefulErfOf(const Scalar& x) {
  const Scalar t = min(abs(x), 4.0);
  const Scalar small = fma(x,
                           polynomial(x * x, {0.12837915, -0.376124965, 0.112818461, -0.0267677229,
                                              0.0049948335, -0.000599941818}),
                           x);
  const Scalar large = 1.0 - expOf(t * polynomial(t, {-1.12865216, -0.635135922, -0.10626313, 0.0237853337,
                                                      -0.00365375771, 0.000325651132, -1.15221327e-05}),
                                   true);
  return select(t > 0.92, select(x < 0.0, -large, large), small);
}

Scalar powerOf(const Scalar& x, const Scalar& exponent) {
  if (exponent.is(1)) return x;
  if (exponent.is(2)) return x * x;
  if (exponent.is(3)) return x * x * x;
  if (exponent.is(4)) return (x * x) * (x * x);
  if (exponent.is(-1)) return 1.0 / x;
  return {};
}

}  // namespace

Scalar expandMath(const Scalar& value) {
  const DType dtype = value.dtype();
  if (!dtype.isFloat() || dtype.bits > 32 || value.operands().empty()) return value;
  const auto x = [&] { return cast(kFloat32, value.operand(0)); };
  Scalar result;
  switch (value.op()) {
    case Opcode::Exp:
      result = expOf(x());
      break;
    case Opcode::Log:
      result = logOf(x());
      break;
    case Opcode::Tanh:
      result = tanhOf(x());
      break;
    case Opcode::Erf:
      result = erfOf(x());
      break;
    case Opcode::Pow:
      result = powerOf(x(), value.operand(1));
      break;
    default:
      break;
  }
  return result.isNull() ? value : cast(dtype, result);
}

loop::Block expandMath(const loop::Block& block) {
  return loop::Rewriter([](const Scalar& /*before*/, const Scalar& part) {
    return part.op() == Opcode::Erf && part.dtype().element() == kFloat32 ? carefulErfOf(part.operand(0))
                                                                          : expandMath(part);
  })(block);
}

}  // namespace baton::schedule
