#include "core/ir/extent_sums.h"

#include "core/ir/extent_terms.h"

namespace baton {
namespace {

using Kind = Extent::Kind;

/// Other ways to write an atom, each of which shows its operand as a term.
std::vector<Extent> expansionsOf(Extent atom) {
  if (atom.operands().size() != 2) return {};
  const Extent a = atom.operands()[0], b = atom.operands()[1];
  if (atom.kind() == Kind::Min) return {a - maximum({a - b, 0}), b - maximum({b - a, 0})};
  if (atom.kind() != Kind::Remainder || !b.isConstant() || b.constant() < 0) return {};
  std::vector<Extent> expansions{a - b * (a / b)};
  // The remainder may be what rounds another number up.
  if (const Extent opposite = -a % b; opposite.kind() == Kind::Remainder && opposite.operands()[1] == b) {
    const Extent rounded = opposite.operands()[0];
    expansions.push_back(b * ((rounded + b - 1) / b) - rounded);
  }
  return expansions;
}

}  // namespace

Extent withTermsCancelled(Extent extent) {
  if (extent.kind() != Kind::Sum) return extent;
  Extent best = extent;
  for (const ExtentTerm& term : termsOf(extent)) {
    if (term.factors.size() != 1) continue;
    // At equal length a quotient is better than a remainder, since later divisions see through it.
    const bool mayTie = term.factors[0].kind() == Kind::Remainder;
    for (const Extent expansion : expansionsOf(term.factors[0])) {
      const Extent other = extent - term.value() + term.coefficient * expansion;
      const bool isTieWon = mayTie && best == extent && other.leafCount() == extent.leafCount();
      if (!other.isUnknown() && (other.leafCount() < best.leafCount() || isTieWon)) best = other;
    }
  }
  return best;
}

}  // namespace baton
