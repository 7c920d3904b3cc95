#include "compiler/schedule/common/math/expand.h"

#include <limits>

#include "compiler/schedule/common/math/float32.h"
#include "compiler/schedule/common/math/float64.h"
#include "compiler/schedule/common/math/signs.h"
#include "core/support/error.h"

namespace baton::schedule {
namespace {

using loop::Opcode;
using loop::Scalar;
using std::numbers::ln2;

// All that follows works in its argument's type, which is float32 or float64.
bool isWide(const Scalar& x) { return x.dtype().bits == 64; }
Scalar exponential(const Scalar& x) { return isWide(x) ? float64::exponential(x) : float32::exponential(x); }
Scalar logarithm(const Scalar& x) { return isWide(x) ? float64::logarithm(x) : float32::logarithm(x); }
Scalar arctangent(const Scalar& x) { return isWide(x) ? float64::arctangent(x) : float32::arctangent(x); }
Scalar sine(const Scalar& x, int quarters) {
  return isWide(x) ? float64::sine(x, quarters) : float32::sine(x, quarters);
}

Scalar expMinusOne(const Scalar& x) {
  return select(abs(x) < 0.35, float64::smallExpm1(x), exponential(x) - 1.0);
}

Scalar logOfOnePlus(const Scalar& x) {
  const Scalar sum = x + 1.0;
  return select(sum == 1.0 || x == std::numeric_limits<double>::infinity(), x,
                logarithm(sum) * (x / (sum - 1.0)));
}

/// Half of e^|x|, which is finite a little longer than e^|x| is.
Scalar halfExponential(const Scalar& x) {
  const Scalar root = exponential(abs(x) * 0.5);
  return root * 0.5 * root;
}

Scalar hyperbolic(Opcode op, const Scalar& x) {
  if (op == Opcode::Cosh) {
    const Scalar half = halfExponential(x);
    return half + 0.25 / half;
  }
  if (op == Opcode::Tanh && !isWide(x)) return float32::hyperbolicTangent(x);
  const Scalar e = expMinusOne(min(abs(x), 20.0) * (op == Opcode::Tanh ? 2.0 : 1.0));
  if (op == Opcode::Tanh) return withSignOf(x, e / (e + 2.0));
  return withSignOf(x, select(abs(x) > 20.0, halfExponential(x), (e + e / (e + 1.0)) * 0.5));
}

Scalar inverseHyperbolic(Opcode op, const Scalar& x) {
  const Scalar a = abs(x);
  if (op == Opcode::Atanh) return withSignOf(x, logOfOnePlus(a * 2.0 / (1.0 - a)) * 0.5);
  const Scalar excess =
      op == Opcode::Asinh ? a + a * a / (sqrt(fma(a, a, 1.0)) + 1.0) : a - 1.0 + sqrt((a - 1.0) * (a + 1.0));
  const Scalar isHuge = a > 1e9, near = logOfOnePlus(select(isHuge, a - 1.0, excess));
  const Scalar result = select(isHuge, near + ln2, near);
  return op == Opcode::Asinh ? withSignOf(x, result)
                             : select(x < 1.0, std::numeric_limits<double>::quiet_NaN(), result);
}

Scalar power(const Scalar& x, const Scalar& y) {
  if (y.is(1)) return x;
  if (y.is(2)) return x * x;
  if (y.is(3)) return x * x * x;
  if (y.is(4)) return (x * x) * (x * x);
  if (y.is(-1)) return 1.0 / x;
  return float64::power(cast(kFloat64, x), cast(kFloat64, y), isWide(x));
}

Scalar expandIn(DType working, const Scalar& value) {
  const Scalar x = cast(working, value.operand(0));
  switch (value.op()) {
    case Opcode::Pow:
      return power(x, cast(working, value.operand(1)));
    case Opcode::Rem:
      return float64::remainderOf(x, cast(working, value.operand(1)));
    case Opcode::Exp:
      return exponential(x);
    case Opcode::Log:
      return logarithm(x);
    // In float64, a power of the base gives a whole number once it is rounded.
    case Opcode::Log2:
      return float64::logarithm(cast(kFloat64, x), 1, std::numbers::log2e);
    case Opcode::Log10:
      return float64::logarithm(cast(kFloat64, x), ln2 * std::numbers::log10e, std::numbers::log10e);
    case Opcode::Erf:
      if (isWide(x)) return float64::errorFunction(x);
      return value.dtype().bits == 32 ? float32::errorFunction(x) : float32::roughErrorFunction(x);
    case Opcode::Sin:
      return sine(x, 0);
    case Opcode::Cos:
      return sine(x, 1);
    case Opcode::Tan:
      return sine(x, 0) / sine(x, 1);
    case Opcode::Asin:
      return arctangent(x / sqrt((1.0 - x) * (1.0 + x)));
    case Opcode::Acos:
      return arctangent(sqrt((1.0 - x) / (1.0 + x))) * 2.0;
    case Opcode::Atan:
      return arctangent(x);
    default:
      BATON_CHECK(value.op() >= Opcode::Sinh, "the operation is one of libm's");
      return value.op() <= Opcode::Tanh ? hyperbolic(value.op(), x) : inverseHyperbolic(value.op(), x);
  }
}

}  // namespace

Scalar expandMath(const Scalar& value) {
  const bool applies = (value.op() == Opcode::Pow || value.op() >= Opcode::Exp) && value.dtype().bits <= 32;
  return applies ? cast(value.dtype(), expandIn(kFloat32, value)) : value;
}

Scalar expandInFloat64(const Scalar& value) { return cast(value.dtype(), expandIn(kFloat64, value)); }

}  // namespace baton::schedule
