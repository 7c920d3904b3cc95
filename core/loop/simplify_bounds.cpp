// The simplifier's reasoning about ranges.
#include <algorithm>

#include "core/loop/simplify.h"

namespace baton::loop {
namespace {

constexpr int64_t kUnbounded = Interval::kUnbounded;

int64_t saturate(__int128 value) {
  return static_cast<int64_t>(std::clamp<__int128>(value, -kUnbounded, kUnbounded));
}

Interval operator+(Interval a, Interval b) {
  return {std::min(a.low, b.low) == -kUnbounded ? -kUnbounded : saturate(__int128{a.low} + b.low),
          std::max(a.high, b.high) == kUnbounded ? kUnbounded : saturate(__int128{a.high} + b.high)};
}

Interval operator*(Interval a, Interval b) {
  const auto [low, high] = std::minmax({__int128{a.low} * b.low, __int128{a.low} * b.high,
                                        __int128{a.high} * b.low, __int128{a.high} * b.high});
  return {saturate(low), saturate(high)};
}

Interval rangeOfType(DType dtype) {
  if (dtype.isBool()) return {0, 1};
  if (!dtype.isInteger() || dtype.bits > 32) return {};
  const int64_t count = int64_t{1} << dtype.bits;
  return dtype.isSigned() ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

}  // namespace

int Simplifier::atomOf(const Scalar& value) {
  if (const int* known = atomNumbers_.find(value.node())) return *known;
  atoms_.push_back(describe(value));
  return atomNumbers_[value.node()] = static_cast<int>(atoms_.size()) - 1;
}

Simplifier::Atom Simplifier::describe(const Scalar& value) {
  const Opcode op = value.op();
  if (op == Opcode::Cast) return {value, rangeOfType(value.operand(0).dtype()), {}, true};
  if (op != Opcode::Select && (op < Opcode::Div || op > Opcode::Max)) return {value, {}, {}, true};

  const auto operands = value.operands().last(2);
  const Polynomial left = polynomialOf(operands[0]), right = polynomialOf(operands[1]);
  const Interval a = boundsOf(left), b = boundsOf(right);
  Atom atom{value};
  for (const Polynomial* side : {&left, &right}) {
    for (const Polynomial::Term& term : side->terms()) {
      for (const int part : term.atoms) atom.isData |= atoms_[part].isData;
    }
  }
  const bool floors = b.low >= 0 && (op == Opcode::FloorDiv || op == Opcode::FloorMod || a.low >= 0);
  if (op == Opcode::Select) {
    atom.range = {std::min(a.low, b.low), std::max(a.high, b.high)};
  } else if (op == Opcode::Min) {
    atom.range = {std::min(a.low, b.low), std::min(a.high, b.high)};
  } else if (op == Opcode::Max) {
    atom.range = {std::max(a.low, b.low), std::max(a.high, b.high)};
  } else if (floors && (op == Opcode::Rem || op == Opcode::FloorMod)) {
    atom.range = {0, b.high == kUnbounded ? kUnbounded : std::max<int64_t>(b.high - 1, 0)};
    if (!atom.isData) atom.limit = operands[1];
  } else if (floors) {
    const int64_t least = std::max<int64_t>(b.low, 1);
    atom.range.low = a.low >= 0             ? (b.low > 0 ? a.low / b.high : 0)
                     : a.low == -kUnbounded ? a.low
                                            : a.low / least - 1;
    atom.range.high = a.high == kUnbounded ? a.high : std::max<int64_t>(a.high, 0) / least;
  }
  return atom;
}

Interval Simplifier::boundsOf(const Polynomial& polynomial) const {
  Interval total{0, 0};
  bool isData = false;
  for (const Polynomial::Term& term : polynomial.terms()) {
    Interval range{saturate(term.coefficient), saturate(term.coefficient)};
    for (const int atom : term.atoms) {
      range = range * atoms_[atom].range;
      isData |= atoms_[atom].isData;
    }
    total = total + range;
    isData |= term.coefficient >= kUnbounded || term.coefficient <= -kUnbounded;
  }
  const bool mayWrap =
      isData && !polynomial.asAtom() && (total.high == kUnbounded || total.low == -kUnbounded);
  return mayWrap ? Interval() : total;
}

Polynomial Simplifier::extreme(const Polynomial& polynomial, bool largest) {
  Polynomial result;
  for (const Polynomial::Term& term : polynomial.terms()) {
    const auto isSigned = [&](int atom) { return atoms_[atom].range.low < 0; };
    if (std::any_of(term.atoms.begin(), term.atoms.end(), isSigned)) {
      result.add(term);
      continue;
    }
    Polynomial product = term.coefficient;
    for (const int atom : term.atoms) {
      const Scalar limit = atoms_[atom].limit;
      product = product * (limit.isNull()                      ? Polynomial::ofAtom(atom)
                           : largest == (term.coefficient > 0) ? polynomialOf(limit) - 1
                                                               : Polynomial(0));
    }
    result = result + product;
  }
  return result;
}

bool Simplifier::isNonNegative(const Polynomial& polynomial) {
  const int64_t low = boundsOf(polynomial).low;
  if (low >= 0 || polynomial.terms().size() < 2) return low >= 0;
  const auto hasSymbolicLimit = [&](const Polynomial::Term& term) {
    return std::any_of(term.atoms.begin(), term.atoms.end(),
                       [&](int atom) { return atoms_[atom].limit.node(); });
  };
  return std::any_of(polynomial.terms().begin(), polynomial.terms().end(), hasSymbolicLimit) &&
         boundsOf(extreme(polynomial, /*largest=*/false)).low >= 0;
}

bool Simplifier::isBelow(const Polynomial& value, const Polynomial& limit) {
  return isNonNegative(value) && isNonNegative(limit - value - 1);
}

}  // namespace baton::loop
