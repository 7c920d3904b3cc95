#include "core/ir/extent_proofs.h"

#include <algorithm>

#include "core/ir/extent_terms.h"

namespace baton {
namespace {

using Kind = Extent::Kind;

/// Proves that an extent is not negative, by removing one atom after another until only names are left.
class Prover {
 public:
  explicit Prover(Sizes sizes) : sizes_(sizes) {}

  bool proves(Extent extent) {
    if (extent.isUnknown() || --stepsLeft_ < 0) return false;
    const ExtentRange range = extent.range(sizes_);
    if (range.low >= 0 || range.high < 0) return range.low >= 0;
    if (const std::optional<Occurrence> next = nextToRemove(extent)) return provesWithout(*next);
    // Counting each name from 1 shows that `a * b - a` is not negative.
    return sizes_ == Sizes::Positive &&
           substitute(extent, [](Extent name) { return name + 1; }).range().low >= 0;
  }

 private:
  /// An extent as `rest + scale * atom`.
  struct Occurrence {
    Extent rest;
    Extent scale;
    Extent atom;
    /// The sign of `scale`, or 0 if it has none.
    int sign = 0;

    Extent with(Extent replacement) const { return rest + scale * replacement; }
    /// Whether the atom is an extreme for which the proof may pick any one operand.
    bool offersChoice() const {
      return (atom.kind() == Kind::Min && sign < 0) || (atom.kind() == Kind::Max && sign > 0);
    }
  };

  /// Remainders come first, since their quotients may cancel. Choices come last, so that each case of the
  /// other atoms can make its own.
  std::optional<Occurrence> nextToRemove(Extent extent) const {
    const auto rankOf = [](const Occurrence& occurrence) {
      return occurrence.atom.kind() == Kind::Remainder ? 0 : occurrence.offersChoice() ? 2 : 1;
    };
    std::optional<Occurrence> best;
    for (const ExtentTerm& term : termsOf(extent)) {
      for (size_t i = 0; i < term.factors.size(); ++i) {
        if (term.factors[i].isName()) continue;
        const Extent scale = term.without(i).value();
        const ExtentRange range = scale.range(sizes_);
        const int sign = range.low >= 0 ? 1 : range.high <= 0 ? -1 : 0;
        const Occurrence found{.scale = scale, .atom = term.factors[i], .sign = sign};
        if (!best || rankOf(found) < rankOf(*best)) best = found;
      }
    }
    if (best) best->rest = extent - best->scale * best->atom;
    return best;
  }

  bool provesWithout(const Occurrence& occurrence) {
    const Extent atom = occurrence.atom;
    const std::span<const Extent> operands = atom.operands();
    if (atom.kind() == Kind::Min || atom.kind() == Kind::Max) {
      const auto provesCase = [&](Extent operand) { return proves(occurrence.with(operand)); };
      return occurrence.offersChoice() ? std::any_of(operands.begin(), operands.end(), provesCase)
                                       : std::all_of(operands.begin(), operands.end(), provesCase);
    }
    const Extent dividend = operands[0], divisor = operands[1];
    if (atom.kind() == Kind::Remainder && divisor.isConstant())
      return proves(occurrence.with(dividend - divisor * (dividend / divisor)));
    if (occurrence.sign == 0) return false;
    if (divisor.isConstant()) {
      // Multiplied by the divisor, with the remainder at its worst. A whole number above -1 is not negative.
      const Extent worst = occurrence.sign > 0 ? dividend - (divisor - 1) : dividend;
      return proves(occurrence.rest * divisor + occurrence.scale * worst + (divisor - 1));
    }
    const bool liesBelowDividend = proves(dividend) && proves(divisor);
    return liesBelowDividend && proves(occurrence.with(occurrence.sign > 0 ? 0 : dividend));
  }

  Sizes sizes_;
  /// Cases multiply, so a proof is given up after this many steps.
  int stepsLeft_ = 128;
};

/// The extents that were broadcast to give this one, as `broadcastExtent` writes them.
std::vector<Extent> broadcastParts(Extent extent) {
  const std::span<const Extent> factors = extent.operands();
  if (extent.kind() != Kind::Product || factors.size() != 2 || factors[1].kind() != Kind::Max)
    return {extent};
  std::vector<Extent> parts(factors[1].operands().begin(), factors[1].operands().end());
  return factors[0] == minimum({minimum(parts), 1}) ? parts : std::vector{extent};
}

/// Whether `part` is a slice of length `whole` unless its table ends first, as a decoder's positions are.
bool isCutShort(Extent whole, Extent part) {
  return std::ranges::any_of(part.operands(), [&](Extent held) {
    return held.kind() == Kind::Min && std::ranges::count(held.operands(), whole) > 0 &&
           part == maximum({held, 0});
  });
}

/// Whether `part` is never longer than `whole`, and is empty only where a size that the program named is 0 or
/// a table has run out.
bool covers(Extent whole, Extent part) {
  const bool isNamed =
      !whole.hasFreshName() && !part.hasFreshName() && !whole.hasAnonymousName() && !part.hasAnonymousName();
  return isNamed && isNonNegative(whole - part) &&
         (isNonNegative(part - 1, Sizes::Positive) || isCutShort(whole, part));
}

}  // namespace

bool isNonNegative(Extent extent, Sizes sizes) { return Prover(sizes).proves(extent); }

bool isNonZero(Extent extent, Sizes sizes) {
  if (extent.isUnknown() || extent.isConstant()) return extent.constant() != 0;
  return constantTermOf(extent) % commonCoefficient(extent) != 0 || isNonNegative(extent - 1, sizes) ||
         isNonNegative(-extent - 1, sizes);
}

bool areEqual(Extent a, Extent b) {
  if (a == b || (a.isName() && b.isName())) return a == b && !a.isUnknown();
  const Extent difference = a - b;
  return isNonNegative(difference) && isNonNegative(-difference);
}

Agreement compare(Extent a, Extent b) {
  if (areEqual(a, b)) return Agreement::Equal;
  // A program that writes an empty tensor means a size to be 0.
  const Sizes sizes = a == 0 || b == 0 ? Sizes::Any : Sizes::Positive;
  return isNonZero(a - b, sizes) ? Agreement::Different : Agreement::Unknown;
}

std::optional<Solution> solveForName(Extent zero) {
  if (zero.isUnknown()) return std::nullopt;
  for (const ExtentTerm& term : termsOf(zero)) {
    if (term.factors.size() != 1 || !term.factors[0].isName()) continue;
    const Extent name = term.factors[0];
    const Extent value = exactQuotient(term.value() - zero, term.coefficient);
    bool isCircular = false;
    forEachName(value, [&](Extent other) { isCircular |= other == name; });
    if (!isCircular && !value.isUnknown()) return Solution{name, value};
  }
  return std::nullopt;
}

bool vanishesWith(Extent value, Extent zero) {
  if (value.isUnknown() || zero.isUnknown()) return false;
  if (isNonZero(zero) || !exactQuotient(value, zero).isUnknown()) return true;
  if (zero.kind() == Kind::Product || zero.kind() == Kind::Min || zero.kind() == Kind::Max) {
    return std::all_of(zero.operands().begin(), zero.operands().end(),
                       [&](Extent operand) { return vanishesWith(value, operand); });
  }
  const std::optional<Solution> solution = solveForName(zero);
  if (!solution) return false;
  return areEqual(
      substitute(value, [&](Extent name) { return name == solution->name ? solution->value : name; }), 0);
}

Extent broadcastExtent(Extent a, Extent b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (a.isConstant() || b.isConstant()) return a.isConstant() ? a : b;
  if (b.leafCount() < a.leafCount()) std::swap(a, b);
  // No extent is negative, so `max(n - 1, 0)` beside `n - 1` is the same.
  if (b == maximum({a, 0})) return a;
  // An extent that is 1 only when the other is too never stretches.
  if (areEqual(a, b) || vanishesWith(b - 1, a - 1)) return a;
  if (vanishesWith(a - 1, b - 1)) return b;
  if (covers(a, b) || covers(b, a)) return maximum({a, b});
  std::vector<Extent> parts = broadcastParts(a);
  for (const Extent part : broadcastParts(b)) parts.push_back(part);
  // The larger one wins, except that 1 stretches to 0.
  return maximum(parts) * minimum({minimum(parts), 1});
}

}  // namespace baton
