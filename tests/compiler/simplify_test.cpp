// The index simplifier against brute force: random expressions, tried at every value of their variables.
#include "core/loop/simplify.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <random>

#include "core/loop/arithmetic.h"
#include "core/loop/walk.h"

namespace baton::loop {
namespace {

/// `n` is an open extent, `i`, `j` and `k` are the variables of loops, and `data` is an element of a tensor.
enum Variable : uint8_t { kN, kI, kJ, kK, kData };
using Values = std::array<int64_t, 5>;
constexpr int64_t kExtentOfI = 3, kExtentOfK = 12;

std::vector<Values> everyPoint() {
  std::vector<Values> points;
  for (const int64_t n : {1, 2, 3}) {
    for (int64_t position = 0; position < kExtentOfI * n * kExtentOfK; ++position) {
      const int64_t data = std::array{-128, -1, 0, 5, 127}[points.size() % 5];
      points.push_back(
          {n, position / kExtentOfK / n, position / kExtentOfK % n, position % kExtentOfK, data});
    }
  }
  return points;
}

/// An expression, and the same in plain C++.
struct Formula {
  Scalar scalar;
  std::function<int64_t(const Values&)> at;
};

int64_t apply(Opcode op, int64_t a, int64_t b) {
  const bool divides =
      op == Opcode::Div || op == Opcode::Rem || op == Opcode::FloorDiv || op == Opcode::FloorMod;
  if (divides && b == 0) return 0;
  const int64_t roundsUp = divides && a % b != 0 && (a < 0) != (b < 0);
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
      return a % b;
    case Opcode::FloorDiv:
      return a / b - roundsUp;
    case Opcode::FloorMod:
      return a % b + roundsUp * b;
    case Opcode::Min:
      return std::min(a, b);
    case Opcode::Max:
      return std::max(a, b);
    case Opcode::Lt:
      return a < b;
    case Opcode::Le:
      return a <= b;
    case Opcode::Eq:
      return a == b;
    default:
      return a != b;
  }
}

Formula constant(int64_t value) {
  return {value, [=](const Values&) { return value; }};
}

Formula combine(Opcode op, const Formula& a, const Formula& b) {
  return {binary(op, a.scalar, b.scalar),
          [=](const Values& values) { return apply(op, a.at(values), b.at(values)); }};
}

class Formulas {
 public:
  explicit Formulas(int seed) : random_(seed) {
    simplifier.bindExtents({.params = {Buffer("x", kFloat32, {vars[kN]})}});
    simplifier.bind({vars[kI], vars[kJ], vars[kK]}, {kExtentOfI, vars[kN], kExtentOfK});
  }

  Formula variable(Variable which) const {
    return {cast(kInt64, vars[which]), [=](const Values& values) { return values[which]; }};
  }

  Formula any(int depth) {
    if (depth == 0)
      return pick({0, 1, 1}) ? variable(pick({kN, kI, kJ, kK, kK, kData})) : constant(pick({-3, 0, 1, 2, 7}));
    const Formula first = any(depth - 1);
    switch (random_() % 8) {
      case 0:
      case 1:
        return combine(pick({Opcode::Add, Opcode::Add, Opcode::Sub}), first, any(depth - 1));
      case 2:
        return combine(Opcode::Add, combine(Opcode::Mul, first, extent()), any(depth / 2));
      case 3:
      case 4:
        return combine(pick({Opcode::Div, Opcode::Rem, Opcode::FloorDiv, Opcode::FloorMod}), first, extent());
      case 5:
        return combine(pick({Opcode::Min, Opcode::Max, Opcode::Mul}), first, any(depth / 2));
      case 6:
        return rejoined(first);
      default:
        return chosen(combine(pick({Opcode::Lt, Opcode::Le, Opcode::Eq, Opcode::Ne}), first, any(depth / 2)),
                      depth / 2);
    }
  }

  /// By folding constants, which no rule of the simplifier has a part in.
  int64_t evaluate(const Scalar& value, const Values& point) const {
    const Index constants{point[kN], point[kI], point[kJ], point[kK], Scalar::ofInteger(kInt8, point[kData])};
    return substitute(value, vars, constants).integer();
  }

  const Index vars{Scalar::var("n"), Scalar::var("i"), Scalar::var("j"), Scalar::var("k"),
                   Scalar::var("data", kInt8)};
  Simplifier simplifier;

 private:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// Mostly what a reshape multiplies and divides by.
  Formula extent() {
    if (pick({0, 1, 1})) return constant(pick({2, 2, 3, 4, 4, 6, 12, 24, -2}));
    return combine(Opcode::Mul, variable(kN), constant(pick({1, 1, 2, 12})));
  }

  /// Two digits of a value, put together again rightly or nearly so.
  Formula rejoined(const Formula& value) {
    const Formula radix = extent(), low = combine(pick({Opcode::Rem, Opcode::FloorMod}), value, radix);
    Formula high = combine(pick({Opcode::Div, Opcode::FloorDiv}), value, radix);
    if (pick({0, 1})) high = combine(Opcode::Rem, high, extent());
    return combine(Opcode::Add, combine(Opcode::Mul, high, pick({0, 1, 1}) ? radix : extent()), low);
  }

  Formula chosen(const Formula& condition, int depth) {
    const Formula a = any(depth), b = any(depth);
    return {select(condition.scalar, a.scalar, b.scalar),
            [=](const Values& values) { return condition.at(values) ? a.at(values) : b.at(values); }};
  }

  std::mt19937 random_;
};

TEST(Simplifier, KeepsEveryValueAndBoundsIt) {
  const std::vector<Values> points = everyPoint();
  for (int seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    Formulas formulas(seed);
    Simplifier& simplifier = formulas.simplifier;
    const Formula formula = formulas.any(2 + seed % 3);
    const Scalar simplified = simplifier(formula.scalar), largest = simplifier.largest(formula.scalar);
    const Scalar stride = simplifier.stride(formula.scalar, formulas.vars[kK]);
    const Interval bounds = simplifier.bounds(formula.scalar);
    for (const Values& point : points) {
      const int64_t value = formula.at(point);
      ASSERT_EQ(formulas.evaluate(simplified, point), value);
      ASSERT_LE(bounds.low, value);
      ASSERT_GE(bounds.high, value);
      ASSERT_GE(formulas.evaluate(largest, point), value);
      if (stride.isNull() || point[kK] == 0) continue;
      Values before = point;
      --before[kK];
      ASSERT_EQ(formulas.evaluate(stride, point), value - formula.at(before));
    }
  }
}

TEST(Simplifier, UndoesReshapes) {
  Formulas formulas(0);
  const Index& vars = formulas.vars;
  const Scalar& n = vars[kN];
  const Buffer source("source", kFloat32, {kExtentOfI, n, kExtentOfK});
  const Scalar position = formulas.simplifier(source.position({vars[kI], vars[kJ], vars[kK]}));
  for (const Index& shape : {Index{3, n, 12}, {n * 3, 4, 3}, {n * 9, 2, 2}, {3, n * 2, 6}, {n, 36}}) {
    const Scalar again = Buffer("reshaped", kFloat32, shape).position(unflatten(position, shape));
    EXPECT_TRUE(same(formulas.simplifier(again), position));
  }
  EXPECT_TRUE(
      same(formulas.simplifier(unflatten(position, source.shape())), Index{vars[kI], vars[kJ], vars[kK]}));
}

}  // namespace
}  // namespace baton::loop
