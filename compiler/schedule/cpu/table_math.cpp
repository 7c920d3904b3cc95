#include "compiler/schedule/cpu/table_math.h"

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "compiler/schedule/cpu/lookups.h"
#include "core/loop/arithmetic.h"

namespace baton::schedule {
namespace {

using loop::Scalar;

constexpr int kIntervals = 16, kTerms = 6;
using Polynomial = std::array<double, kTerms>;

/// The polynomial of `count` terms that meets the function at Chebyshev's points between `low` and `high`.
Polynomial interpolate(FunctionRef<double(double)> function, double low, double high, int count) {
  Polynomial points{}, differences{}, result{};
  for (int i = 0; i < count; ++i) {
    points[i] = std::lerp(low, high, (1 - std::cos(std::numbers::pi * (i + 0.5) / count)) / 2);
    differences[i] = function(points[i]);
  }
  for (int order = 1; order < count; ++order) {
    for (int i = count - 1; i >= order; --i)
      differences[i] = (differences[i] - differences[i - 1]) / (points[i] - points[i - order]);
  }
  for (int i = count - 1; i >= 0; --i) {
    for (int power = count - 1; power > 0; --power)
      result[power] = result[power - 1] - points[i] * result[power];
    result[0] = differences[i] - points[i] * result[0];
  }
  return result;
}

Scalar vectorOf(std::span<const Scalar> elements) {
  if (elements.size() == 1) return elements[0];
  std::vector<int> lanes(elements.size());
  std::iota(lanes.begin(), lanes.end(), 0);
  const size_t half = elements.size() / 2;
  return loop::shuffle({vectorOf(elements.first(half)), vectorOf(elements.subspan(half))}, lanes);
}

/// Interval k holds the arguments whose product with this rounds to k. The last one reaches the limit, from
/// which the function rounds to 1.
constexpr double kIntervalsInOne = 3.875, kLimit = 3.99;
/// From this interval on, the polynomials give the distance from 1, which keeps its digits.
constexpr int kFirstNearOne = 3;

/// A vector for each power, lowest first.
std::vector<Scalar> errorFunctionTables() {
  std::array<Polynomial, kIntervals> pieces{};
  // The first is a multiple of its argument, which keeps the digits of small results.
  const Polynomial slope =
      interpolate([](double d) { return std::erf(d / kIntervalsInOne) / d; }, 0, 0.5, kTerms - 1);
  std::copy_n(slope.begin(), kTerms - 1, pieces[0].begin() + 1);
  for (int k = 1; k < kIntervals; ++k) {
    const auto function = [k](double d) {
      return k < kFirstNearOne ? std::erf((k + d) / kIntervalsInOne) : -std::erfc((k + d) / kIntervalsInOne);
    };
    pieces[k] = interpolate(function, -0.5, 0.5, kTerms);
  }
  std::vector<Scalar> tables;
  for (int power = 0; power < kTerms; ++power) {
    std::vector<Scalar> coefficients;
    for (const Polynomial& piece : pieces) coefficients.push_back(Scalar::ofReal(kFloat32, piece[power]));
    tables.push_back(vectorOf(coefficients));
  }
  return tables;
}

}  // namespace

Scalar errorFunctionByTable(const Scalar& x) {
  // Adding this rounds to a whole number, which its low bits then hold.
  constexpr double kShifter = 0x1.8p23;
  const Scalar size = min(abs(x), kLimit), shifted = fma(size, kIntervalsInOne, kShifter);
  const Scalar minusInterval = kShifter - shifted, offset = fma(size, kIntervalsInOne, minusInterval);
  const auto coefficient = [&](const Scalar& table) { return pickFloats(table, shifted); };
  const std::vector<Scalar> tables = errorFunctionTables();
  Scalar sum = coefficient(tables.back());
  for (int power = kTerms - 2; power >= 0; --power) sum = fma(sum, offset, coefficient(tables[power]));
  const Scalar magnitude = select(minusInterval <= -kFirstNearOne, sum + 1.0, sum);
  return bitcast(kFloat32, bitcast(kInt32, magnitude) | (bitcast(kInt32, x) & INT32_MIN));
}

}  // namespace baton::schedule
