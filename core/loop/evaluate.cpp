#include "core/loop/evaluate.h"

#include <bit>
#include <cmath>

#include "core/support/error.h"

namespace baton::loop {
namespace {

int64_t divide(Opcode op, bool isSigned, int64_t a, int64_t b) {
  const bool wantsQuotient = op == Opcode::Div || op == Opcode::FloorDiv;
  const auto ua = static_cast<uint64_t>(a), ub = static_cast<uint64_t>(b);
  if (b == 0) return 0;
  if (!isSigned) return static_cast<int64_t>(wantsQuotient ? ua / ub : ua % ub);
  if (b == -1) return wantsQuotient ? static_cast<int64_t>(-ua) : 0;
  const bool adjust = (op == Opcode::FloorDiv || op == Opcode::FloorMod) && a % b != 0 && (a < 0) != (b < 0);
  return wantsQuotient ? a / b - adjust : a % b + (adjust ? b : 0);
}

}  // namespace

int64_t evaluateInteger(Opcode op, DType dtype, int64_t a, int64_t b) {
  const auto ua = static_cast<uint64_t>(a), ub = static_cast<uint64_t>(b);
  const bool less = dtype.isSigned() ? a < b : ua < ub;
  const auto wrapped = [&](uint64_t value) { return wrapTo(dtype, static_cast<int64_t>(value)); };
  switch (op) {
    case Opcode::Add:
      return wrapped(ua + ub);
    case Opcode::Sub:
      return wrapped(ua - ub);
    case Opcode::Mul:
      return wrapped(ua * ub);
    case Opcode::Div:
    case Opcode::Rem:
    case Opcode::FloorDiv:
    case Opcode::FloorMod:
      return wrapped(divide(op, dtype.isSigned(), a, b));
    case Opcode::Min:
      return less ? a : b;
    case Opcode::Max:
      return less ? b : a;
    case Opcode::And:
      return a & b;
    case Opcode::Or:
      return a | b;
    case Opcode::Xor:
      return a ^ b;
    case Opcode::Shl:
      return wrapped(ua << (ub % dtype.bits));
    case Opcode::Shr:
      return dtype.isSigned() ? a >> (ub % dtype.bits) : wrapped(ua >> (ub % dtype.bits));
    case Opcode::Eq:
      return a == b;
    case Opcode::Ne:
      return a != b;
    case Opcode::Lt:
      return less;
    case Opcode::Le:
      return less || a == b;
    case Opcode::Neg:
      return wrapped(-ua);
    case Opcode::Not:
      return dtype.isBool() ? !a : wrapped(~ua);
    case Opcode::Abs:
      return dtype.isSigned() && a < 0 ? wrapped(-ua) : a;
    case Opcode::Clz:
      return a == 0 ? dtype.bits : std::countl_zero(ua << (64 - dtype.bits));
    default:
      BATON_UNREACHABLE("the operation takes integers");
  }
}

double evaluateReal(Opcode op, double a, double b) {
  switch (op) {
    case Opcode::Add:
      return a + b;
    case Opcode::Sub:
      return a - b;
    case Opcode::Mul:
      return a * b;
    case Opcode::Div:
      return a / b;
    case Opcode::Rem:
      return std::fmod(a, b);
    case Opcode::Min:
      return std::isnan(a) || a < b ? a : b;
    case Opcode::Max:
      return std::isnan(a) || a > b ? a : b;
    case Opcode::Pow:
      return std::pow(a, b);
    case Opcode::Eq:
      return a == b;
    case Opcode::Ne:
      return a != b;
    case Opcode::Lt:
      return a < b;
    case Opcode::Le:
      return a <= b;
    case Opcode::Neg:
      return -a;
    case Opcode::Abs:
      return std::abs(a);
    case Opcode::Floor:
      return std::floor(a);
    case Opcode::Ceil:
      return std::ceil(a);
    case Opcode::Trunc:
      return std::trunc(a);
    case Opcode::Round:
      return std::round(a);
    case Opcode::RoundEven:
      return std::nearbyint(a);
    case Opcode::Sqrt:
      return std::sqrt(a);
    case Opcode::Exp:
      return std::exp(a);
    case Opcode::Log:
      return std::log(a);
    case Opcode::Log2:
      return std::log2(a);
    case Opcode::Log10:
      return std::log10(a);
    case Opcode::Erf:
      return std::erf(a);
    case Opcode::Sin:
      return std::sin(a);
    case Opcode::Cos:
      return std::cos(a);
    case Opcode::Tan:
      return std::tan(a);
    case Opcode::Asin:
      return std::asin(a);
    case Opcode::Acos:
      return std::acos(a);
    case Opcode::Atan:
      return std::atan(a);
    case Opcode::Sinh:
      return std::sinh(a);
    case Opcode::Cosh:
      return std::cosh(a);
    case Opcode::Tanh:
      return std::tanh(a);
    case Opcode::Asinh:
      return std::asinh(a);
    case Opcode::Acosh:
      return std::acosh(a);
    case Opcode::Atanh:
      return std::atanh(a);
    default:
      BATON_UNREACHABLE("the operation takes floats");
  }
}

}  // namespace baton::loop
