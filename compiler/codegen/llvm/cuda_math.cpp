#include "compiler/codegen/llvm/cuda_math.h"

#include <cmath>
#include <numbers>

#include "compiler/schedule/common/costs.h"
#include "compiler/schedule/common/math/expand.h"
#include "compiler/schedule/common/math/float32.h"
#include "compiler/schedule/gpu/primitives.h"
#include "core/loop/walk.h"

namespace baton::gpu {
namespace {

/// For a quotient that is about to be rounded to float16, whose range keeps the inverse a normal number.
Scalar quickQuotient(const Scalar& a, const Scalar& b) {
  const Scalar inverse = b.isConstant() ? 1.0 / b : call(Primitive::ApproximateInverse, kFloat32, {b});
  return a * inverse;
}

Scalar withQuickQuotients(const Scalar& expanded, const Scalar& argument) {
  loop::Rewriter rewriter([](const Scalar& /*before*/, const Scalar& part) {
    return part.op() == Opcode::Div && part.dtype() == kFloat32
               ? quickQuotient(part.operand(0), part.operand(1))
               : part;
  });
  rewriter.replace(argument, argument);
  return rewriter(expanded);
}

/// Uses the hardware's approximations, whose errors are a thousandth of float16's own. Null for an operation
/// that gains nothing by them.
Scalar forFloat16(const Scalar& value) {
  const Scalar x = cast(kFloat32, value.operand(0));
  switch (value.op()) {
    case Opcode::Exp:
      return call(Primitive::ApproximateExp2, kFloat32, {x * std::numbers::log2e});
    case Opcode::Erf:
      return withQuickQuotients(schedule::float32::roughErrorFunction(x), x);
    case Opcode::Tanh:
      return withQuickQuotients(schedule::float32::hyperbolicTangent(x), x);
    case Opcode::Div:
      // Whole quotients stay exact, since they are rounded back to float16.
      return quickQuotient(x, cast(kFloat32, value.operand(1)));
    default:
      return {};
  }
}

/// The hardware gives 2^t; what rounding took from t is put back by the function's slope.
Scalar exponential(const Scalar& argument) {
  constexpr double kHigh = static_cast<float>(std::numbers::log2e), kLow = std::numbers::log2e - kHigh;
  const Scalar x = clamp(argument, -104.0, 89.0), t = x * kHigh;
  const Scalar lost = fma(x, kLow, fma(x, kHigh, -t));
  return call(Primitive::ApproximateExp2, kFloat32, {t}) * fma(lost, std::numbers::ln2, 1.0);
}

Scalar expand(const Scalar& /*before*/, const Scalar& value) {
  const Opcode op = value.op();
  if (!value.dtype().isFloat() || value.operands().empty()) return value;
  if (value.dtype() == kFloat16) {
    if (const Scalar quick = forFloat16(value); !quick.isNull()) return cast(kFloat16, quick);
  }
  if (op == Opcode::Exp && value.dtype() == kFloat32) return exponential(value.operand(0));
  if (!schedule::isTranscendental(op) && op != Opcode::Rem) return value;
  const bool needsFloat64 = op == Opcode::Rem || value.dtype() == kFloat64;
  return needsFloat64 ? schedule::expandInFloat64(value) : schedule::expandMath(value);
}

}  // namespace

Block expandCudaMath(const Block& block) { return loop::Rewriter(expand)(block); }

}  // namespace baton::gpu
