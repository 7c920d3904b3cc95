#include "core/ops/qnn/fixed_point.h"

#include <cmath>

namespace baton::ops::fixed {
namespace {

DType doubled(DType dtype) { return dtype == kInt16 ? kInt32 : kInt64; }
int fractionBits(DType dtype, int integerBits) { return dtype.bits - 1 - integerBits; }
Scalar almostOne(DType dtype) { return loop::highest(dtype); }

/// For `x` in [-1/4, 0): the Taylor series of the fourth order around -1/8.
Scalar expOfLastQuarter(const Scalar& x) {
  const DType dtype = x.dtype();
  const Scalar t = x + constant(dtype, 0.125), square = product(t, t), cube = product(square, t);
  const Scalar tail = product(shiftedRight(product(square, square), 2) + cube, constant(dtype, 1.0 / 3));
  const Scalar centre = constant(dtype, std::exp(-0.125));
  const Scalar rest = product(centre, t + shiftedRight(tail + square, 1));
  return dtype == kInt16 ? saturate(kInt16, cast(kInt32, centre) + rest) : centre + rest;
}

/// `2 / (1 + fraction)` with two integer bits, by three of Newton's steps from the best straight line.
Scalar twoOverOnePlus(const Scalar& fraction) {
  const DType dtype = fraction.dtype();
  const Scalar half = cast(dtype, (cast(doubled(dtype), fraction) + almostOne(dtype) + 1) >> 1);
  Scalar x = constant(dtype, 48.0 / 17, 2) + product(half, constant(dtype, -32.0 / 17, 2));
  for (int step = 0; step < 3; ++step)
    x = x + shiftedLeft(product(x, constant(dtype, 1, 2) - product(half, x)), 2);
  return x;
}

}  // namespace

Scalar shiftedRight(const Scalar& x, const Scalar& count) {
  if (count.is(0)) return x;
  const Scalar bits = cast(x.dtype(), count), mask = (Scalar::ofInteger(x.dtype(), 1) << bits) - 1;
  const Scalar half = (mask >> 1) + cast(x.dtype(), x < 0);
  return (x >> bits) + cast(x.dtype(), (x & mask) > half);
}

Scalar shiftedLeft(const Scalar& x, const Scalar& count) {
  const DType wide = doubled(x.dtype());
  return count.is(0) ? x : saturate(x.dtype(), cast(wide, x) << cast(wide, count));
}

Scalar product(const Scalar& a, const Scalar& b) {
  const DType wide = doubled(a.dtype());
  const int bits = fractionBits(a.dtype(), 0);
  return cast(a.dtype(), (cast(wide, a) * cast(wide, b) + (int64_t{1} << (bits - 1))) >> bits);
}

// A search by halves, since no Relay operator stands for `Opcode::Clz`.
Scalar leadingZeros(const Scalar& x) {
  Scalar highest = Scalar::ofInteger(kInt32, 0);
  for (int step = 16; step > 0; step /= 2)
    highest = highest + cast(kInt32, (x >> (highest + step)) != 0) * step;
  return 31 - highest;
}

Scalar constant(DType dtype, double value, int integerBits) {
  const Scalar precise = Scalar::ofInteger(kInt32, std::llround(std::ldexp(value, 31 - integerBits)));
  return cast(dtype, shiftedRight(precise, 32 - dtype.bits));
}

Scalar scaled(const Scalar& x, const FixedPoint& factor) {
  if (x.dtype() == kInt64) {
    const Scalar multiplier = min((cast(kInt64, factor.multiplier) + (1 << 15)) >> 16, 0x7fff);
    const Scalar count = clamp(15 - cast(kInt64, factor.shift), 1, 63);
    return cast(kInt32, (x * multiplier + (Scalar(1) << (count - 1))) >> count);
  }
  if (factor.multiplier.is(1 << 30) && factor.shift.is(1)) return x;
  const Scalar left = max(factor.shift, 0), multiplier = select(factor.shift < -31, 0, factor.multiplier);
  return shiftedRight(product(left.is(0) ? x : x << left, multiplier), clamp(-factor.shift, 0, 31));
}

Scalar expOfNegative(const Scalar& x, int integerBits) {
  const DType dtype = x.dtype();
  const int fraction = fractionBits(dtype, integerBits), quarter = 1 << (fraction - 2);
  const Scalar lastQuarter = (x & (quarter - 1)) - quarter, quarters = lastQuarter - x;
  Scalar result = expOfLastQuarter(shiftedLeft(lastQuarter, integerBits));
  // Each bit of the whole quarters stands for a factor. From exp(-32) on, the factor rounds to 0.
  constexpr int kVanishingPower = 5;
  for (int power = -2; power < std::min(integerBits, kVanishingPower); ++power) {
    const Scalar factor = constant(dtype, std::exp(-std::ldexp(1, power)));
    result = select((quarters & (1 << (fraction + power))) != 0, product(result, factor), result);
  }
  if (integerBits > kVanishingPower) result = select(x < constant(dtype, -32, integerBits), 0, result);
  return select(x == 0, almostOne(dtype), result);
}

Scalar reciprocalOfOnePlus(const Scalar& fraction) { return shiftedLeft(twoOverOnePlus(fraction), 1); }

Scalar logistic(const Scalar& x, int integerBits) {
  const Scalar upper = reciprocalOfOnePlus(expOfNegative(select(x > 0, -x, x), integerBits));
  return select(x == 0, constant(x.dtype(), 0.5), select(x > 0, upper, almostOne(x.dtype()) - upper));
}

Scalar tanh(const Scalar& x, int integerBits) {
  // With one more integer bit, the same bits stand for twice as much.
  const Scalar power = expOfNegative(select(x > 0, -x, x), integerBits + 1);
  const Scalar magnitude = shiftedLeft(twoOverOnePlus(power) - constant(x.dtype(), 1, 2), 2);
  return select(x == 0, 0, select(x < 0, -magnitude, magnitude));
}

FixedPoint reciprocal(const Scalar& x, int integerBits) {
  const Scalar zeros = leadingZeros(x);
  return {reciprocalOfOnePlus((x << zeros) & INT32_MAX), zeros - integerBits};
}

FixedPoint reciprocalRoot(const Scalar& x) {
  // Pairs of bits bring the number into [2^27, 2^29), where five of Newton's steps from 1 are enough.
  constexpr int kIntegerBits = 3, kShiftOfRange = 11;
  const Scalar isLarge = x >= (1 << 29), reduced = select(isLarge, x >> 2, x);
  const Scalar pairs = ((leadingZeros(reduced) - 1) >> 1) - 1;
  const Scalar half = shiftedRight((reduced << (pairs * 2)) >> 1, 1);
  Scalar root = constant(kInt32, 1, kIntegerBits);
  for (int step = 0; step < 5; ++step) {
    const Scalar cube = shiftedLeft(product(product(root, root), root), 2 * kIntegerBits);
    root =
        shiftedLeft(product(constant(kInt32, 1.5, kIntegerBits), root) - product(half, cube), kIntegerBits);
  }
  root = product(root, constant(kInt32, std::sqrt(0.5)));
  const Scalar shift = pairs - cast(kInt32, isLarge) - kShiftOfRange;
  return {select(x <= 1, almostOne(kInt32), root << max(shift, 0)), select(x <= 1, 0, min(shift, 0))};
}

}  // namespace baton::ops::fixed
