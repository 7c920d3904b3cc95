#include "formats/tflite/convert/lookups.h"

#include <algorithm>
#include <cmath>

#include "core/passes/evaluate.h"
#include "core/passes/rewrite/calls.h"

namespace baton::tflite {
namespace {

template <class Real>
int64_t heldTo(Real value, int64_t low, int64_t high) {
  return std::isnan(value) ? low : static_cast<int64_t>(std::clamp<Real>(value, low, high));
}

Tensor resultsOf(std::string_view qnnName, const Encoding& from, const Encoding& to) {
  const Integers all = axisRange(from.lowest(), from.highest() + 1);
  const Exprs args{makeConstant(Tensor::ofIntegers(from.dtype, {std::ssize(all)}, all)),
                   makeScalar(kFloat32, from.scale()), makeScalar(kInt32, static_cast<double>(from.zero())),
                   makeScalar(kFloat32, to.scale()), makeScalar(kInt32, static_cast<double>(to.zero()))};
  return *constantValue(evaluate(makeCall(qnnName, args)));
}

/// The logistic function at 0, 1/24, 2/24 and so on, in steps of `2^-16`. Each sample is moved by half the
/// error that a straight line to the next would have in the middle.
Tensor logisticTable() {
  const auto exact = [](double i) { return 65536 / (1 + std::exp(-i / 24)); };
  Integers samples;
  for (int i = 0; i < 255; ++i)
    samples.push_back(std::llround(exact(i) + (exact(i + 0.5) - (exact(i) + exact(i + 1)) / 2) / 2));
  samples.push_back(65535);
  return Tensor::ofIntegers(kInt32, {256}, samples);
}

/// What brings an int16 to steps of `2^-12 / 3`: a multiplier of 15 bits, and a shift to the right.
std::pair<int64_t, int> logisticFactor(double scale, bool isTanh) {
  const double bits = std::log2(scale) + 12, whole = std::round(bits);
  if (std::abs(bits - whole) < 1e-3 && (whole == 0 || (isTanh && whole == 1)))
    return {3 << static_cast<int>(whole), 0};
  double multiplier = scale * 4096.0 * 3;
  int shift = 0;
  for (; multiplier <= 32767.0 / 2 && shift <= 30; ++shift) multiplier *= 2;
  return {heldTo(multiplier, 0, INT32_MAX), shift};
}

}  // namespace

Value lookedUp(const Layer& layer, std::string_view qnnName, Entry entry) {
  const Input x = layer.input(0);
  const Encoding result = layer.output();
  if (x.dtype.bits != 8 || result.dtype != x.dtype)
    throw Refusal("it is not supported from {} to {}", x.dtype, result.dtype);
  if (result.scale() == 0) throw Refusal("the scale of its result is 0");
  const Tensor offered = qnnName.empty() ? Tensor() : resultsOf(qnnName, x, result);
  bool agrees = !qnnName.empty();
  Integers table;
  for (int64_t q = x.lowest(); q <= x.highest(); ++q) {
    const std::optional<int64_t> wanted = entry(q);
    table.push_back(std::clamp(wanted.value_or(0), result.lowest(), result.highest()));
    agrees = agrees && (!wanted || offered.integer(q - x.lowest()) == table.back());
  }
  if (agrees) return qnnCall(layer, qnnName, {x}, result);
  return take(layer.table(Tensor::ofIntegers(result.dtype, {256}, table), "table"),
              converted(x.value, kInt32) - x.lowest(), 0);
}

Value lookedUpReal(const Layer& layer, std::string_view qnnName, FunctionRef<float(float)> function) {
  const Input x = layer.input(0);
  const Encoding result = layer.output();
  const auto rangeOf = [](const Encoding& encoding) {
    return Range<float>{static_cast<float>(encoding.scale()), static_cast<int32_t>(encoding.zero())};
  };
  const Range<float> from = rangeOf(x), to = rangeOf(result);
  if (x.dtype == kInt16) {
    const Value table = layer.table(interpolationTable(from, to, function), "table");
    return converted(interpolated(table, converted(x.value, kInt32)), kInt16);
  }
  return lookedUp(layer, qnnName, [&](int64_t q) {
    const float steps = std::round(function(from.at(static_cast<int32_t>(q))) * (1 / to.scale));
    return heldTo(steps + static_cast<float>(to.zero), result.lowest(), result.highest());
  });
}

template <class Real>
Tensor interpolationTable(Range<Real> from, Range<Real> to, FunctionRef<Real(Real)> function) {
  constexpr int kSegments = 512;
  const Real first = from.at(INT16_MIN), last = from.at(INT16_MAX), step = (last - first) / kSegments;
  const Real stepsPerUnit = 65536 / (to.at(INT16_MAX) - to.at(INT16_MIN));
  const auto steps = [&](Real real) { return function(real) * stepsPerUnit; };
  Integers samples;
  for (int i = 0; i < kSegments; ++i) {
    // Each sample is moved by half the error that its segment would have in the middle.
    const Real start = first + i * step, sample = std::round(steps(start));
    const Real error =
        std::round((steps(first + (i + 1) * step) + sample) / 2) - std::round(steps(start + step / 2));
    samples.push_back(heldTo(sample - std::round(error / 2), INT16_MIN, INT16_MAX));
  }
  samples.push_back(heldTo(std::round(steps(last)), INT16_MIN, INT16_MAX));
  return Tensor::ofIntegers(kInt16, {kSegments + 1}, samples);
}

template Tensor interpolationTable(Range<float>, Range<float>, FunctionRef<float(float)>);
template Tensor interpolationTable(Range<double>, Range<double>, FunctionRef<double(double)>);

Value interpolated(Value table, Value x) {
  constexpr int kBits = 7;
  const Value segment = arithmetic("right_shift", x, kBits) + 256;
  return applied({x, take(table, segment, 0), take(table, segment + 1, 0)}, [](const Index& at) {
    const Scalar rise = cast(kInt32, at[2] - at[1]) * (at[0] & ((1 << kBits) - 1));
    return cast(kInt32, at[1]) + ((rise + (1 << (kBits - 1))) >> kBits);
  });
}

// tanh(x) is 2 * logistic(2 * x) - 1, so one table serves both.
Value sigmoidOfInt16(const Layer& layer, bool isTanh) {
  const auto [multiplier, shift] = logisticFactor(layer.input(0).scale(), isTanh);
  const int bits = isTanh ? 8 : 9;
  const Value x = applied({layer[0]}, [&](const Index& at) {
    return (cast(kInt32, at[0]) * multiplier + (shift > 0 ? int64_t{1} << (shift - 1) : 0)) >> shift;
  });
  const Value magnitude = abs(x), segment = arithmetic("right_shift", magnitude, bits);
  const Value table = layer.table(logisticTable(), "table");
  return applied(
      {x, magnitude, segment, take(table, segment, 0, "clip"), take(table, segment + 1, 0, "clip")},
      [&](const Index& at) {
        const Scalar between = (at[3] << bits) + (at[1] & ((1 << bits) - 1)) * (at[4] - at[3]);
        const Scalar upper = select(at[2] >= 255, isTanh ? 0xFFFF << 8 : 0x7FFF << 10, between);
        // The lower half mirrors the upper one, and its ties go the other way.
        const Scalar value = select(at[0] >= 0, upper, (1 << (16 + bits)) - 1 - upper);
        return cast(kInt16, isTanh ? (value - (1 << 23) + (1 << 7)) >> 8 : (value + (1 << 9)) >> 10);
      });
}

}  // namespace baton::tflite
