#include "formats/onnx/lower/float_bits.h"

#include <limits>

#include "core/loop/arithmetic.h"

namespace baton::onnx::lower {
namespace {

using loop::Scalar;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Format {
  explicit Format(DType dtype)
      : fractionBits(dtype == kFloat64   ? 52
                     : dtype == kFloat32 ? 23
                     : dtype == kFloat16 ? 10
                                         : 7),
        one(int64_t{1} << fractionBits),
        bias((int64_t{1} << (dtype.bits - fractionBits - 2)) - 1),
        infinity((2 * bias + 1) * one),
        sign(loop::lowest({DType::Int, dtype.bits}).integer()) {}

  int fractionBits;
  /// The leading digit of a significand, which is also the unit of the exponent's field.
  int64_t one;
  int64_t bias;
  int64_t infinity;
  int64_t sign;
};

Scalar twoTo(const Scalar& exponent) { return pow(Scalar(2.0), exponent); }

/// As an int64 with the sign extended.
Scalar bitsOf(const Scalar& value) {
  const Format format(value.dtype());
  const Scalar x = cast(kFloat64, value), isFinite = abs(x) < kInfinity, size = select(isFinite, abs(x), 0.0);
  const auto held = [&](const Scalar& exponent) { return clamp(exponent, 1 - format.bias, format.bias); };
  // The logarithm may be off by one next to a power of two.
  const Scalar guess = held(floor(unary(loop::Opcode::Log2, size))), ratio = size / twoTo(guess);
  const Scalar exponent = held(guess + cast(kFloat64, ratio >= 2.0) - cast(kFloat64, ratio < 1.0));
  const Scalar significand = cast(kInt64, size / twoTo(exponent) * static_cast<double>(format.one));
  const Scalar finite = (cast(kInt64, exponent) + format.bias - 1) * format.one + significand;
  const Scalar magnitude =
      select(isFinite, finite, select(isNan(x), format.infinity + format.one / 2, format.infinity));
  return select(x < 0.0 || 1.0 / x < 0.0, magnitude + format.sign, magnitude);
}

Scalar floatOf(DType dtype, const Scalar& bits) {
  const Format format(dtype);
  const Scalar magnitude = select(bits < 0, bits - format.sign, bits), field = max(magnitude / format.one, 1);
  const Scalar significand =
      cast(kFloat64, magnitude - (field - 1) * format.one) / static_cast<double>(format.one);
  const Scalar special =
      select(magnitude == format.infinity, kInfinity, std::numeric_limits<double>::quiet_NaN());
  const Scalar size =
      select(magnitude < format.infinity, significand * twoTo(cast(kFloat64, field - format.bias)), special);
  return cast(dtype, size * select(bits < 0, -1.0, 1.0));
}

}  // namespace

Scalar bitcastByArithmetic(DType dtype, const Scalar& value) {
  const DType from = value.dtype();
  const Scalar bits = from.isFloat() ? bitsOf(value) : cast(kInt64, cast({DType::Int, from.bits}, value));
  return dtype.isFloat() ? floatOf(dtype, bits) : cast(dtype, bits);
}

}  // namespace baton::onnx::lower
