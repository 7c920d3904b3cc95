// The algebra of extents, against plain arithmetic on every small size.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "core/ir/extent_bindings.h"
#include "core/ir/extent_proofs.h"
#include "core/ir/extent_text.h"
#include "core/loop/arithmetic.h"
#include "core/loop/symbolic_extents.h"

namespace baton {
namespace {

using Point = std::array<int64_t, 3>;
constexpr const char* kNames[] = {"a", "b", "c"};

std::vector<Point> allPoints() {
  std::vector<Point> points;
  for (const int64_t a : {0, 1, 2, 3, 4, 5, 7, 12, 33}) {
    for (const int64_t b : {0, 1, 2, 3, 8}) {
      for (const int64_t c : {0, 1, 6}) points.push_back({a, b, c});
    }
  }
  return points;
}
const std::vector<Point> kPoints = allPoints();

bool isPositive(const Point& point) { return *std::min_element(point.begin(), point.end()) > 0; }

int64_t floorDivide(int64_t a, int64_t b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)); }
int64_t floorRemainder(int64_t a, int64_t b) { return b == 0 ? 0 : a - b * floorDivide(a, b); }

/// Shares nothing with the algebra but the stored form.
int64_t valueAt(Extent extent, const Point& point) {
  if (extent.isConstant()) return extent.constant();
  if (extent.isName()) return point.at(extent.name().str()[0] - 'a');
  int64_t total = valueAt(extent.operands()[0], point);
  for (const Extent operand : extent.operands().subspan(1)) {
    const int64_t next = valueAt(operand, point);
    using enum Extent::Kind;
    const Extent::Kind kind = extent.kind();
    total = kind == Sum        ? total + next
            : kind == Product  ? total * next
            : kind == Min      ? std::min(total, next)
            : kind == Max      ? std::max(total, next)
            : kind == Quotient ? floorDivide(total, next)
                               : floorRemainder(total, next);
  }
  return total;
}

Extent formula(std::string_view text) { return parseExtent(text).value(); }

/// A random formula, with what plain arithmetic gives for it at each point.
struct Sample {
  std::string text;
  std::vector<int64_t> values;
};

Sample randomSample(std::mt19937& random, int depth) {
  Sample sample;
  if (depth == 0) {
    const size_t name = random() % 5;
    const int64_t number = 1 + static_cast<int64_t>(random() % 8);
    sample.text = name < 3 ? kNames[name] : std::to_string(number);
    for (const Point& point : kPoints) sample.values.push_back(name < 3 ? point[name] : number);
    return sample;
  }
  const char op = "++--**//%<>"[random() % 11];
  const bool divides = op == '/' || op == '%';
  const Sample a = randomSample(random, depth - 1),
               b = randomSample(random, divides ? 0 : static_cast<int>(random() % depth));
  sample.text = op == '<' || op == '>' ? (op == '<' ? "min(" : "max(") + a.text + ", " + b.text + ")"
                                       : "(" + a.text + " " + op + " " + b.text + ")";
  for (size_t i = 0; i < kPoints.size(); ++i) {
    const int64_t x = a.values[i], y = b.values[i];
    sample.values.push_back(op == '+'   ? x + y
                            : op == '-' ? x - y
                            : op == '*' ? x * y
                            : op == '/' ? floorDivide(x, y)
                            : op == '%' ? floorRemainder(x, y)
                            : op == '<' ? std::min(x, y)
                                        : std::max(x, y));
  }
  return sample;
}

TEST(Extents, EveryFormHasTheValuesOfWhatWasWritten) {
  std::mt19937 random(1);
  int unknownCount = 0;
  for (int round = 0; round < 4000; ++round) {
    const Sample sample = randomSample(random, 1 + round % 5);
    const Extent extent = formula(sample.text);
    if (extent.isUnknown()) {
      ++unknownCount;
      continue;
    }
    for (size_t i = 0; i < kPoints.size(); ++i) {
      ASSERT_EQ(valueAt(extent, kPoints[i]), sample.values[i]) << sample.text << " became " << extent.str();
      const ExtentRange range = extent.range(isPositive(kPoints[i]) ? Sizes::Positive : Sizes::Any);
      ASSERT_TRUE(range.low <= sample.values[i] && sample.values[i] <= range.high) << extent.str();
    }
    ASSERT_EQ(formula(extent.str()).str(), extent.str()) << "from " << sample.text;
    ASSERT_TRUE(formula(extent.str()) == extent) << extent.str();
    const size_t at = random() % kPoints.size();
    const Extent evaluated = substitute(extent, [&](Extent name) { return valueAt(name, kPoints[at]); });
    ASSERT_TRUE(evaluated == sample.values[at]) << extent.str();
  }
  EXPECT_LT(unknownCount, 100);
}

TEST(Extents, WhatIsProvedHolds) {
  std::mt19937 random(2);
  int proofCount = 0;
  for (int round = 0; round < 4000; ++round) {
    const Sample a = randomSample(random, 1 + round % 3), b = randomSample(random, round % 3);
    const Extent x = formula(a.text), y = formula(b.text), broadcast = broadcastExtent(x, y);
    const Agreement agreement = compare(x, y);
    const bool isAtLeast = isNonNegative(x - y), vanishes = vanishesWith(x, y);
    const bool isAtLeastIfPositive = isNonNegative(x - y, Sizes::Positive);
    proofCount += isAtLeast;
    for (size_t i = 0; i < kPoints.size(); ++i) {
      const int64_t p = a.values[i], q = b.values[i];
      const bool positive = isPositive(kPoints[i]);
      const bool isLeftOut = !positive && p + q == 1 && (isAtLeast || isNonNegative(y - x));
      const bool broadcasts =
          !isLeftOut && p >= 0 && q >= 0 && (p == q || p == 1 || q == 1) && !broadcast.isUnknown();
      ASSERT_TRUE(agreement != Agreement::Equal || p == q) << a.text << " and " << b.text;
      ASSERT_TRUE(agreement != Agreement::Different || !positive || p != q) << a.text << " and " << b.text;
      ASSERT_TRUE(!(isAtLeast || (positive && isAtLeastIfPositive)) || p >= q) << a.text << " and " << b.text;
      ASSERT_TRUE(!vanishes || q != 0 || p == 0) << a.text << " and " << b.text;
      ASSERT_TRUE(!broadcasts || valueAt(broadcast, kPoints[i]) == (p == 1 ? q : p))
          << a.text << " and " << b.text;
    }
  }
  EXPECT_GT(proofCount, 500);
}

/// Arithmetic as relations write it, built on symbolic scalars or on constants.
loop::Scalar randomScalar(std::mt19937& random, int depth, const std::array<loop::Scalar, 3>& names) {
  if (depth == 0) {
    const size_t name = random() % 5;
    return name < 3 ? names[name] : loop::Scalar(static_cast<int64_t>(random() % 9) - 2);
  }
  const loop::Scalar a = randomScalar(random, depth - 1, names);
  const loop::Scalar b = randomScalar(random, static_cast<int>(random() % depth), names);
  const loop::Scalar c = randomScalar(random, 0, names);
  const loop::Scalar real = cast(kFloat32, a);
  const loop::Scalar choices[] = {a + b,
                                  a - b,
                                  a * c,
                                  a / c,
                                  a % c,
                                  floorDiv(a, c),
                                  min(a, b),
                                  max(a, b),
                                  abs(a),
                                  select(a < b, a, c),
                                  select(a <= c, b, a),
                                  select(a == c, b, a),
                                  select(a != c && b < a, a, b),
                                  cast(kInt64, !(a < c) || b == 0),
                                  cast(kInt64, real * 1.5),
                                  cast(kInt64, round(real * 0.25)),
                                  cast(kInt64, ceil(real / 3.0)),
                                  cast(kInt64, floor(real * 0.5 + cast(kFloat32, b)))};
  return choices[random() % std::size(choices)];
}

TEST(Extents, ScalarsComeToWhatTheyCompute) {
  const std::array<loop::Scalar, 3> names{loop::scalarOf(formula("a")), loop::scalarOf(formula("b")),
                                          loop::scalarOf(formula("c"))};
  int foundCount = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const int depth = 1 + static_cast<int>(seed % 3);
    std::mt19937 random(seed);
    const std::mt19937 start = random;
    const Extent extent = loop::ExtentFinder().extentOf(randomScalar(random, depth, names));
    if (extent.isUnknown()) continue;
    ++foundCount;
    for (size_t i = seed % 7; i < kPoints.size(); i += 7) {
      const Point& point = kPoints[i];
      random = start;
      ASSERT_EQ(valueAt(extent, point), randomScalar(random, depth, {point[0], point[1], point[2]}).integer())
          << "seed " << seed << " gave " << extent.str();
    }
  }
  EXPECT_GT(foundCount, 1200);
}

TEST(Extents, FormsAreShort) {
  Extent height = formula("height");
  for (int layer = 0; layer < 5; ++layer) height = (height + 2 - 3) / 2 + 1;
  EXPECT_EQ(height.str(), "(height + 31) / 32");
  const std::pair<const char*, const char*> kForms[] = {
      {"length + past", "past + length"},
      {"(n - 3) / 2 + 1", "(n - 1) / 2"},
      {"(4 * n + 6) / 2", "2 * n + 3"},
      {"(2 * n + 1) / 4", "n / 2"},
      {"0 - (0 - n) / 2", "(n + 1) / 2"},
      {"(a + b) * (a - b) + b * b", "a * a"},
      {"(4 * n + 5) % 4", "1"},
      {"max(max(n - 1, 0) - 1, 0)", "max(n - 2, 0)"},
      {"max(n - max(n - 3, 0), 0)", "min(n, 3)"},
      {"min(n, n + m, (n + 1) / 2)", "(n + 1) / 2"},
      {"6 * n / n", "6 * min(n, 1)"},
  };
  for (const auto& [written, form] : kForms) EXPECT_EQ(formula(written).str(), form);
}

TEST(Extents, SizeIsBounded) {
  Extent total = 0;
  for (int i = 0; i < 1000; ++i) total = total + Extent::named("n" + std::to_string(i));
  EXPECT_TRUE(total.isUnknown());
  EXPECT_TRUE((formula("n") * (int64_t{1} << 40) * (int64_t{1} << 40)).isUnknown());
}

TEST(Extents, ComparesThreeWays) {
  EXPECT_EQ(compare(formula("2 * (n / 2) + n % 2"), formula("n")), Agreement::Equal);
  EXPECT_EQ(compare(formula("n - min(n, 1)"), formula("max(n - 1, 0)")), Agreement::Equal);
  EXPECT_EQ(compare(formula("384 * a * b"), formula("512 * a * b")), Agreement::Different);
  EXPECT_EQ(compare(formula("2 * a"), formula("2 * b + 1")), Agreement::Different);
  EXPECT_EQ(compare(formula("a * b + 1"), formula("a")), Agreement::Different);
  EXPECT_EQ(compare(formula("2 * ((n + 1) / 2)"), formula("n")), Agreement::Unknown);
  EXPECT_EQ(compare(formula("n"), 0), Agreement::Unknown);
}

TEST(Extents, BindingsSolveForNames) {
  const ExtentMatch matches[] = {
      {formula("past + length"), formula("n + 3")}, {formula("2 * length"), 6}, {formula("(h + 1) / 2"), 4}};
  ExtentBindings bindings;
  bindings.learn(matches);
  EXPECT_EQ(bindings.valueOf(formula("past * length")).str(), "3 * n");
  EXPECT_EQ(bindings.valueOf(formula("2 * ((h + 1) / 2)")).str(), "8");
  EXPECT_FALSE(bindings.knows(formula("h")));
}

}  // namespace
}  // namespace baton
